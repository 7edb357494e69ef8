//! ORC files, which are refused by name.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use towada_ir::{Bounds, Column, ColumnarOutput, Diagnostic, Result};

use crate::columnar::Request;
use crate::encoder::GroupEncoder;
use crate::{Batch, InputFile, Note, ReadCounts};

pub(crate) struct OrcPlan {
    pub(crate) request: Request,
}

pub(crate) enum OrcReader {}

pub(crate) enum OrcEncoder {}

impl OrcPlan {
    pub(crate) fn new(request: Request) -> Result<Self> {
        Ok(Self { request })
    }

    pub(crate) fn open(self: &Arc<Self>, _: &InputFile, _: Range<u64>) -> Result<OrcReader> {
        Err(Diagnostic::unsupported("ORC"))
    }
}

impl OrcReader {
    pub(crate) fn next_batch(&mut self) -> Result<Option<Batch>> {
        match *self {}
    }

    pub(crate) fn counts(&self) -> ReadCounts {
        match *self {}
    }
}

impl OrcEncoder {
    pub(crate) fn new(_: &ColumnarOutput, _: &[Column], _path: &str) -> Result<Self> {
        Err(Diagnostic::unsupported("ORC"))
    }
}

impl GroupEncoder for OrcEncoder {
    fn header(&self, _: &mut Vec<u8>) {}

    fn encode(&mut self, _: &[ArrayRef], _: usize, _: &mut Vec<u8>) -> Result<()> {
        match *self {}
    }

    fn held_bytes(&self) -> usize {
        match *self {}
    }

    fn flush(&mut self, _: &mut Vec<u8>) -> Result<Vec<Note>> {
        match *self {}
    }

    fn footer(&mut self, _: &[Note], _: &mut Vec<u8>) -> Result<Vec<Bounds>> {
        match *self {}
    }
}
