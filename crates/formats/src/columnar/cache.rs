//! The footers of the files that a scan is in the middle of, so that each is read once however many ranges it has.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use towada_ir::Result;
use towada_storage::Location;

use crate::InputFile;

type Slot<T> = Arc<OnceLock<Result<Arc<T>>>>;

/// The most recently used is last.
pub(crate) struct FooterCache<T>(Mutex<VecDeque<(Location, Slot<T>)>>);

impl<T> Default for FooterCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> FooterCache<T> {
    /// Ranges are read nearly in order, so few files are under way at once.
    const FILES: usize = 16;

    /// Of the threads that want one footer, one loads it and the others wait.
    pub(crate) fn get(&self, file: &InputFile, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent.iter().rposition(|entry| entry.0 == file.location).and_then(|at| recent.remove(at));
        let (location, slot) = known.unwrap_or_else(|| (file.location.clone(), Slot::default()));
        recent.push_back((location, Arc::clone(&slot)));
        let evicted = if recent.len() > Self::FILES { recent.pop_front() } else { None };
        drop(recent);
        drop(evicted);
        slot.get_or_init(|| load().map(Arc::new)).clone()
    }
}
