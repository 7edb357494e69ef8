//! What the tasks of one job share within a process. Plans are plain data, and find everything else here.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustix::process::{Resource, getrlimit};
use towada_ir::{Diagnostic, NodeId, Settings};

use crate::Resources;
use crate::failure::Result;
use crate::join::JoinTable;
use crate::spool::Store;

/// A job's progress, which another thread may read while it runs, and the switch that stops it.
#[derive(Debug, Default)]
pub struct Monitor {
    pub files_read: AtomicU64,
    pub files_skipped: AtomicU64,
    /// The length of all the files to read.
    pub bytes_to_read: AtomicU64,
    pub bytes_read: AtomicU64,
    pub rows_read: AtomicU64,
    pub rows_written: AtomicU64,
    pub bytes_spilled: AtomicU64,
    pub cancelled: AtomicBool,
}

impl Monitor {
    pub(crate) fn restart(&self) {
        let files = [&self.files_read, &self.files_skipped, &self.bytes_to_read];
        let work = [&self.bytes_read, &self.rows_read, &self.rows_written, &self.bytes_spilled];
        files.into_iter().chain(work).for_each(|counter| counter.store(0, Ordering::Relaxed));
    }
}

pub(crate) fn count(counter: &AtomicU64, amount: u64) {
    counter.fetch_add(amount, Ordering::Relaxed);
}

/// No lock here guards an invariant that a panic could break.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type SharedTable = Arc<OnceLock<Result<Arc<JoinTable>>>>;

pub(crate) struct Runtime {
    pub settings: Settings,
    pub threads: usize,
    /// The bytes that one task's operators may hold.
    pub task_memory: usize,
    /// The bytes that the tables of all broadcast joins may hold.
    pub broadcast_memory: usize,
    pub store: Store,
    pub monitor: Arc<Monitor>,
    /// For each scan with `silent`, the rows skipped and the values made null.
    pub forgiven: Mutex<BTreeMap<NodeId, [u64; 2]>>,
    /// Set once a task has failed, so that the others stop.
    pub failed: AtomicBool,
    join_tables: Mutex<HashMap<NodeId, SharedTable>>,
}

impl Runtime {
    /// Memory is divided up front, so no task waits on another for it, and a job spills the same way each time.
    pub(crate) fn new(settings: &Settings, resources: &Resources, monitor: Arc<Monitor>) -> Self {
        const LEAST_TASK_MEMORY: usize = 4 << 20;
        let for_tasks = resources.memory / 2;
        // A task has an input and an output open, and the rest of the process needs some too.
        let descriptors = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
        let threads =
            resources.threads.min(for_tasks / LEAST_TASK_MEMORY).min(descriptors.saturating_sub(32) / 2).max(1);
        Self {
            settings: settings.clone(),
            threads,
            task_memory: for_tasks / threads,
            broadcast_memory: resources.memory / 5,
            store: Store::new(resources.memory / 10 * 3, resources.temp_dir.clone(), monitor.clone()),
            monitor,
            forgiven: Mutex::default(),
            failed: AtomicBool::new(false),
            join_tables: Mutex::default(),
        }
    }

    pub(crate) fn check_running(&self) -> Result<()> {
        if self.failed.load(Ordering::Relaxed) || self.monitor.cancelled.load(Ordering::Relaxed) {
            return Err(Diagnostic::error("the job was stopped").into());
        }
        Ok(())
    }

    /// The table of a broadcast join, which the first task to ask builds.
    pub(crate) fn join_table(&self, join: NodeId, build: impl FnOnce() -> Result<JoinTable>) -> Result<Arc<JoinTable>> {
        let shared = lock(&self.join_tables).entry(join).or_default().clone();
        shared.get_or_init(|| build().map(Arc::new)).clone()
    }

    pub(crate) fn drop_join_table(&self, join: NodeId) {
        lock(&self.join_tables).remove(&join);
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime").field("threads", &self.threads).finish_non_exhaustive()
    }
}
