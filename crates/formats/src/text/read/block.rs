//! The buffers that text is read into. Strings are views into them, so they return to a pool when a batch is dropped.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::Buffer;

/// Readable bytes after the text, so that a short value can be loaded as whole words.
pub(super) const PADDING: usize = 64;
/// Room for the row end that a file's last row may lack.
const SPARE: usize = 8;
const POOLED_BLOCKS: usize = 4;
const LARGEST_POOLED: usize = 16 << 20;

thread_local! {
    /// The block that this thread last used is the one that its cache still holds.
    static POOL: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Block {
    bytes: Vec<u8>,
    len: usize,
}

impl Block {
    /// An empty block with room for `size` bytes of text.
    pub(super) fn new(size: usize) -> Self {
        let needed = size + SPARE + PADDING;
        let pooled = POOL.with_borrow_mut(Vec::pop).filter(|bytes| (needed..2 * needed).contains(&bytes.len()));
        Self { bytes: pooled.unwrap_or_else(|| vec![0; needed]), len: 0 }
    }

    pub(super) fn text(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub(super) fn text_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }

    /// The text, and padding that may hold anything.
    pub(super) fn padded_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len + PADDING]
    }

    pub(super) fn append(&mut self, text: &[u8]) {
        self.bytes[self.len..self.len + text.len()].copy_from_slice(text);
        self.len += text.len();
    }

    /// Reads until the text has `size` bytes, and says whether the input ended first.
    pub(super) fn fill<E>(
        &mut self,
        size: usize,
        mut read: impl FnMut(&mut [u8]) -> Result<usize, E>,
    ) -> Result<bool, E> {
        while self.len < size {
            match read(&mut self.bytes[self.len..size])? {
                0 => return Ok(true),
                count => self.len += count,
            }
        }
        Ok(false)
    }

    /// The text and its padding, to share. A little text is copied, so that it does not pin a whole block.
    pub(super) fn freeze(self) -> Buffer {
        let len = self.len + PADDING;
        if len < self.bytes.len() / 4 {
            return Buffer::from_vec(self.bytes[..len].to_vec());
        }
        let owner = Arc::new(self);
        let start = NonNull::from(&owner.bytes[..len]).cast();
        // SAFETY: the bytes lie in the owner's vector, which nothing changes or frees until the owner is dropped.
        unsafe { Buffer::from_custom_allocation(start, len, owner) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        // The pool is gone if the thread is ending, and then the block is simply freed.
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if pool.len() < POOLED_BLOCKS && bytes.len() <= LARGEST_POOLED {
                pool.push(bytes);
            }
        });
    }
}
