//! Keeps parsed patterns and formats from row to row and from batch to batch.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::fault::Result;

/// When this many have been met, the memo starts again.
const CAPACITY: usize = 1024;

/// Values made from a text and some options.
pub(crate) struct Memo<V> {
    entries: Vec<(Box<str>, i32, V)>,
    index: HashTable<usize>,
    hasher: RandomState,
    last: usize,
    /// Whether every row of this batch has the same key.
    constant: bool,
    settled: bool,
}

impl<V> Default for Memo<V> {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self { entries: Vec::new(), index: HashTable::new(), hasher, last: 0, constant: false, settled: false }
    }
}

impl<V> Memo<V> {
    /// Starts a batch. If its key is `constant`, only the first row's is looked at.
    pub(crate) fn begin(&mut self, constant: bool) {
        (self.constant, self.settled) = (constant, false);
    }

    #[inline(always)]
    pub(crate) fn get<'k>(
        &mut self,
        key: impl FnOnce() -> Result<(&'k str, i32)>,
        make: impl FnOnce(&str, i32) -> Result<V>,
    ) -> Result<&mut V> {
        if !self.settled {
            let (text, options) = key()?;
            self.find(text, options, make)?;
            self.settled = self.constant;
        }
        Ok(&mut self.entries[self.last].2)
    }

    #[inline(never)]
    fn find(&mut self, text: &str, options: i32, make: impl FnOnce(&str, i32) -> Result<V>) -> Result<()> {
        let hash = self.hasher.hash_one((text, options));
        let key = |entry: &usize| (&*self.entries[*entry].0, self.entries[*entry].1);
        if let Some(&entry) = self.index.find(hash, |entry| key(entry) == (text, options)) {
            self.last = entry;
            return Ok(());
        }
        let value = make(text, options)?;
        if self.entries.len() == CAPACITY {
            self.entries.clear();
            self.index.clear();
        }
        self.last = self.entries.len();
        self.entries.push((text.into(), options, value));
        let rehash = |entry: &usize| self.hasher.hash_one((&*self.entries[*entry].0, self.entries[*entry].1));
        self.index.insert_unique(hash, self.last, rehash);
        Ok(())
    }
}
