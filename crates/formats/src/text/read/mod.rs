//! Reading text files into Arrow.
//!
//! A reader takes its file in blocks that fit the processor's cache. Each block is cut into [`Cell`]s, only for the
//! wanted columns, by [`delimited`] or [`json`]; [`convert`] then makes each column. No lines are counted until a
//! fault needs its place.

mod block;
mod cell;
mod common;
mod convert;
mod delimited;
mod dialect;
mod fault;
mod json;
mod json_syntax;
mod scan;
mod split;
mod stream;
mod views;

use std::ops::Range;
use std::sync::Arc;

use towada_ir::limits::RECORD_SIZE;
use towada_ir::{CharFormat, Column, InputFormat, Result, Settings};
use towada_values::{Clock, Encoding};

use self::block::Block;
use self::cell::Cells;
use self::convert::Converter;
use self::dialect::{Dialect, RowEnd};
use self::fault::{Fault, Problem};
use self::stream::TextStream;
use crate::file::{Fingerprints, OpenFile};
use crate::{Batch, InputFile, InstructionSet, ReadCounts, ReadError, clock_of, encoding_of};

/// Half of a core's second-level cache, at the least that servers have.
const BLOCK_BYTES: usize = 256 << 10;

/// How to read the files of one scan.
pub(crate) struct TextPlan {
    syntax: Syntax,
    row_end: RowEnd,
    fields: Vec<Column>,
    wanted: Vec<usize>,
    encoding: Encoding,
    clock: Clock,
    char_format: CharFormat,
    skip_rows: u64,
    silent: bool,
    lax_utf8: bool,
    pub(crate) block_bytes: usize,
    pub(crate) instructions: InstructionSet,
    fingerprints: Fingerprints,
}

enum Syntax {
    Delimited(Box<Dialect>),
    Json(json::Keys),
}

impl TextPlan {
    pub(crate) fn new(format: &InputFormat, fields: &[Column], wanted: &[usize], settings: &Settings) -> Result<Self> {
        let (syntax, text, page) = match format {
            InputFormat::Text(text) => (
                Syntax::Delimited(Box::new(Dialect::new(text, fields.len(), wanted)?)),
                Some(text),
                text.dialect.encoding,
            ),
            InputFormat::JsonLines(page) => (Syntax::Json(json::Keys::new(fields, wanted)), None, *page),
            _ => unreachable!("only text formats come here"),
        };
        fields.iter().try_for_each(|field| convert::check_readable(field, text.is_none()))?;
        let encoding = encoding_of(page)?;
        Ok(Self {
            row_end: if let Syntax::Delimited(dialect) = &syntax { dialect.row_end.clone() } else { RowEnd::AnyBreak },
            syntax,
            fields: fields.to_vec(),
            wanted: wanted.to_vec(),
            encoding,
            clock: clock_of(settings)?,
            char_format: text.map_or(CharFormat::Character, |text| text.dialect.char_format),
            skip_rows: text.map_or(0, |text| text.skip_rows),
            silent: text.is_some_and(|text| text.silent),
            lax_utf8: text.is_some_and(|text| text.lax_utf8) && encoding == Encoding::UTF8,
            // Each column of a batch has a fixed cost, so wide rows need larger blocks.
            block_bytes: (wanted.len() << 11).clamp(BLOCK_BYTES, 8 << 20),
            instructions: InstructionSet::available()[0],
            fingerprints: Fingerprints::default(),
        })
    }

    pub(crate) fn splittable(&self, file: &InputFile) -> bool {
        file.compression().is_none() && split::is_possible(self)
    }

    pub(crate) fn open(self: &Arc<Self>, file: &InputFile, range: Range<u64>) -> Result<TextReader, ReadError> {
        let whole = range.start == 0 && range.end >= file.status.length;
        if !whole && !self.splittable(file) {
            return Err(ReadError::BadSplit);
        }
        if let Some(compression) = file.compression().filter(|_| file.status.length == 0) {
            return Err(compression.explain(&file.name, &std::io::ErrorKind::UnexpectedEof.into()).into());
        }
        let file = Arc::new(OpenFile::open(file, &self.fingerprints)?);
        let encoding = stream::encoding_of_file(&file, self.encoding)?;
        let range = if whole { 0..file.listed.status.length } else { split::rows_of(&file, range, self, encoding)? };
        Ok(TextReader {
            plan: Arc::clone(self),
            stream: Some(TextStream::open(&file, range.clone(), encoding)?),
            rows_to_skip: if range.start == 0 { self.skip_rows } else { 0 },
            file,
            encoding,
            range,
            carried: Vec::new(),
            offset: 0,
            after_cr: false,
            cells: self.wanted.iter().map(|_| Cells::default()).collect(),
            scratch: Scratch::default(),
            counts: ReadCounts::default(),
        })
    }

    fn wanted_columns(&self) -> impl Iterator<Item = &Column> {
        self.wanted.iter().map(|&index| &self.fields[index])
    }

    /// The most that a block holds: the longest row, and its end.
    fn block_limit(&self) -> usize {
        RECORD_SIZE.max + self.row_end.usual().len()
    }
}

/// The rows of one range of one file.
pub(crate) struct TextReader {
    plan: Arc<TextPlan>,
    file: Arc<OpenFile>,
    encoding: Encoding,
    /// From the start of a row to the supposed start of another, in the file as it is stored.
    range: Range<u64>,
    /// Nothing, once the last block has been read.
    stream: Option<TextStream>,
    /// The unfinished row at the end of the last block.
    carried: Vec<u8>,
    /// How much of the range's text came before `carried`.
    offset: u64,
    /// The last row ended at a CR, which an LF may yet complete.
    after_cr: bool,
    rows_to_skip: u64,
    cells: Vec<Cells>,
    scratch: Scratch,
    counts: ReadCounts,
}

#[derive(Default)]
struct Scratch {
    delimited: delimited::Scratch,
    json: json::Shape,
}

/// What follows a block, and so what an unfinished row at its end means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tail {
    More,
    /// There is more, but the block can grow no further.
    Full,
    RangeEnd,
    FileEnd,
}

/// The progress of cutting a block into cells.
struct Cut {
    /// Where the next row starts.
    next: usize,
    tail: Tail,
    rows: usize,
    rows_skipped: u64,
    /// The text up to here is known to be UTF-8.
    validated: usize,
    /// A quote that was still open at the limit of a row's size.
    long_quote: Option<usize>,
}

impl TextReader {
    pub(crate) fn next_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        while self.stream.is_some() {
            let batch = self.read_block().inspect_err(|_| self.stream = None)?;
            if batch.rows > 0 {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    pub(crate) fn counts(&self) -> ReadCounts {
        self.counts
    }

    /// The carried bytes, and as many more as make a block.
    fn fill(&mut self) -> Result<(Block, Tail)> {
        let stream = self.stream.as_mut().expect("the stream lasts until its end has been read");
        let size = self.plan.block_bytes.max(2 * self.carried.len()).min(self.plan.block_limit());
        let mut block = Block::new(size);
        block.append(&self.carried);
        let ended = block.fill(size, |room| stream.read(room))?;
        self.counts.bytes_read = stream.bytes_read();
        let tail = match ended {
            false if size == self.plan.block_limit() => Tail::Full,
            false => Tail::More,
            true if self.range.end < self.file.listed.status.length => Tail::RangeEnd,
            true => Tail::FileEnd,
        };
        Ok((block, tail))
    }

    fn read_block(&mut self) -> Result<Batch, ReadError> {
        let (mut block, tail) = self.fill()?;
        let plan = Arc::clone(&self.plan);
        let at_file_start = self.range.start == 0 && self.offset == 0;
        if at_file_start && self.encoding == Encoding::UTF8 && stream::is_wide(block.text()) {
            return Err(self.explain(Fault::new(0, Problem::Encoding)));
        }
        let start = match block.text() {
            [0xEF, 0xBB, 0xBF, ..] if at_file_start => 3,
            [b'\n', ..] if self.after_cr => 1,
            _ => 0,
        };
        if tail == Tail::FileEnd && block.text().len() > start && !plan.row_end.ends(block.text()) {
            block.append(plan.row_end.usual());
        }

        let mut cut = Cut { next: start, tail, rows: 0, rows_skipped: 0, validated: 0, long_quote: None };
        let shape = self.cut(&mut block, &mut cut);
        // A bad row may be a sign of the wrong encoding, so its own bytes are checked too.
        let checked = if shape.is_ok() { cut.next } else { block.text().len() };
        let invalid = first_invalid(block.text(), cut.validated.min(checked)..checked);
        if let Some(at) = invalid
            .filter(|&at| !plan.lax_utf8 && shape.as_ref().err().is_none_or(|fault| fault.reaches(at, block.text())))
        {
            return Err(self.explain(Fault::new(at, Problem::Encoding)));
        }
        if let Some(at) = cut.long_quote.filter(|_| plan.silent)
            && self.quote_closes(self.offset + block.text().len() as u64)?
        {
            return Err(self.explain(Fault::new(at, Problem::LongRow)));
        }
        self.carried.clear();
        self.carried.extend_from_slice(&block.text()[cut.next..]);
        if cut.next > 0 {
            self.after_cr = plan.row_end == RowEnd::AnyBreak && block.text()[cut.next - 1] == b'\r';
        }

        // A bad value comes before the row of the wrong shape at which the cutting stopped.
        let converter = Converter::new(&plan, block.freeze(), invalid.is_some());
        let (columns, nulled) = converter.columns(&self.cells).map_err(|fault| self.explain(fault))?;
        shape.map_err(|fault| self.explain(fault))?;
        self.offset += cut.next as u64;
        self.counts.rows_skipped += cut.rows_skipped;
        self.counts.values_nulled += nulled;
        if matches!(tail, Tail::RangeEnd | Tail::FileEnd) {
            self.stream = None;
            self.file.check_unchanged()?;
            if tail == Tail::RangeEnd && (!self.carried.is_empty() || self.rows_to_skip > 0) {
                return Err(ReadError::BadSplit);
            }
        }
        Ok(Batch { columns, rows: cut.rows })
    }

    fn cut(&mut self, block: &mut Block, cut: &mut Cut) -> Result<(), Fault> {
        self.cells.iter_mut().for_each(Cells::clear);
        match &self.plan.syntax {
            Syntax::Delimited(dialect) => {
                let mut cutter = delimited::Cutter {
                    plan: &self.plan,
                    dialect,
                    cut,
                    cells: &mut self.cells,
                    scratch: &mut self.scratch.delimited,
                };
                cutter.run(block.text_mut(), &mut self.rows_to_skip)?;
            }
            Syntax::Json(keys) => json::cut(&self.plan, keys, block, cut, &mut self.cells, &mut self.scratch.json)?,
        }
        if cut.next == 0 && cut.tail == Tail::Full { Err(Fault::new(0, Problem::LongRow)) } else { Ok(()) }
    }

    /// Looks ahead from inside a quote. `silent` forgives one that never closes, but not a field that is too long.
    fn quote_closes(&self, offset: u64) -> Result<bool> {
        let Syntax::Delimited(dialect) = &self.plan.syntax else { return Ok(false) };
        let mut ahead = TextStream::open(&self.file, self.range.start..self.file.listed.status.length, self.encoding)?;
        ahead.skip(offset)?;
        dialect.quote_closes(|| ahead.take(BLOCK_BYTES))
    }

    #[cold]
    fn explain(&mut self, fault: Fault) -> ReadError {
        // Damage to the file is the cause of whatever was found in its text.
        let damage = self.stream.take().and_then(|stream| stream.check_rest().err());
        let damage = self.file.check_unchanged().err().or(damage);
        ReadError::Fault(damage.unwrap_or_else(|| fault.explain(self).unwrap_or_else(|failure| failure)))
    }
}

/// Where the first bytes that are not UTF-8 lie. A character that the range's end cuts is not among them.
fn first_invalid(text: &[u8], range: Range<usize>) -> Option<usize> {
    simdutf8::basic::from_utf8(&text[range.clone()]).err()?;
    let error = simdutf8::compat::from_utf8(&text[range.clone()]).err()?;
    error.error_len().map(|_| range.start + error.valid_up_to())
}
