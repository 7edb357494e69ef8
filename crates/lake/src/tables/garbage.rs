//! Deletes the files that left tables long enough ago that no running job can still want them.
//!
//! Only what a commit listed as garbage is ever deleted, so a file that a table needs cannot be taken for an orphan.

use std::path::{Component, Path};

use crate::Lake;
use crate::log::{self, Entry, Snapshot, entry_name};

impl Lake {
    /// Does a commit's share of the work, and gives the number of commits whose garbage is now gone. What fails is
    /// tried again by a later commit, and is no reason to fail this one.
    pub(crate) fn collect_garbage(&self, latest: &Snapshot, now: i64) -> u64 {
        const MOST_COMMITS: usize = 64;
        let is_old = |entry: &Entry| i128::from(now - entry.time) >= self.grace.as_micros() as i128;
        let is_table_file = |name: &str| {
            name.starts_with("tables/") && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let remove = |name: &String| !is_table_file(name) || self.own(name).remove().is_ok();
        let collect = |commit: &u64| {
            let entry = log::read::<Entry>(&self.own(&entry_name(*commit))).ok().flatten();
            entry.is_some_and(|entry| is_old(&entry) && entry.garbage.iter().all(remove))
        };
        latest.collected + (latest.collected..latest.commits).take(MOST_COMMITS).take_while(collect).count() as u64
    }
}
