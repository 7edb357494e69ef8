//! Moving a staged file into place. A move whose source is gone has been made, so anyone can finish a list of them.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use towada_ir::{Diagnostic, Result};
use towada_storage::Location;

use super::sync::sync_all;
use crate::Lake;
use crate::paths::is_absence;

/// Both ends are on one file system, or in one store.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Move {
    from: Place,
    to: Place,
}

/// What is under the root is recorded from there, so that the record still holds if the root is copied or moved.
#[derive(Clone, Serialize, Deserialize)]
enum Place {
    Inside(std::path::PathBuf),
    Outside(Location),
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().expect("a target is under the root or a mount")
}

pub(super) fn rename(from: &Location, to: &Location) -> io::Result<()> {
    match (from, to) {
        (Location::Remote(object), Location::Remote(target)) => object.copy_to(target).and_then(|()| from.remove()),
        _ => std::fs::rename(from.path(), to.path()),
    }
}

/// Does something to each item, several at a time, since each mostly waits on a store.
pub(crate) fn side_by_side<T: Sync, E: Send>(
    items: &[T],
    action: impl Fn(&T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    const THREADS: usize = 16;
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .chunks(items.len().div_ceil(THREADS).max(1))
            .map(|items| scope.spawn(|| items.iter().try_for_each(&action)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Lake {
    pub(super) fn record_move(&self, from: &Location, to: &Location) -> Move {
        let place = |location: &Location| {
            location
                .under(&self.root)
                .map_or_else(|| Place::Outside(location.clone()), |path| Place::Inside(path.to_owned()))
        };
        Move { from: place(from), to: place(to) }
    }

    fn locate(&self, place: &Place) -> Location {
        match place {
            Place::Inside(path) => self.root.join(path),
            Place::Outside(location) => location.clone(),
        }
    }

    /// Makes the moves that have not been made. The last is made last, so it alone says whether any remain.
    pub(crate) fn finish_moves(&self, moves: &[Move]) -> Result<()> {
        let Some((last, others)) = moves.split_last() else { return Ok(()) };
        if self.locate(&last.from).status().is_err_and(|error| is_absence(&error)) {
            return Ok(());
        }
        side_by_side(others, |other| self.finish_move(other))?;
        self.finish_move(last)
    }

    fn finish_move(&self, own: &Move) -> Result<()> {
        let (from, to) = (self.locate(&own.from), self.locate(&own.to));
        let moved = match to.as_local().map(parent) {
            Some(folder) => from.status().and_then(|_| {
                std::fs::create_dir_all(folder)?;
                rename(&from, &to)?;
                sync_all(&[folder]).map_err(|(_, error)| error)
            }),
            None => rename(&from, &to),
        };
        (self.on_step)();
        match moved {
            Err(error) if !is_absence(&error) => Err(Diagnostic::io("move a committed file to", to, &error)
                .help("the commit stands, and the next job in this root will finish it")),
            _ => Ok(()),
        }
    }
}
