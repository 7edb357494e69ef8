//! A range of a file as UTF-8: unpacked, and decoded if it is in another encoding.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use towada_ir::{Diagnostic, Result};
use towada_values::{Decoder, Encoding, InvalidBytes};

use crate::file::OpenFile;

const PIECE_BYTES: usize = 64 << 10;

/// Nothing is validated here. Bytes that a decoder refuses become `0xFF`, which the check of UTF-8 then finds.
pub(super) struct TextStream {
    file: Arc<OpenFile>,
    bytes: Box<dyn Read + Send>,
    bytes_read: Arc<AtomicU64>,
}

impl TextStream {
    pub(super) fn open(file: &Arc<OpenFile>, range: Range<u64>, encoding: Encoding) -> Result<Self> {
        let bytes_read = Arc::new(AtomicU64::new(0));
        let compression = file.listed.compression().filter(|_| !range.is_empty());
        let piece = (range.end - range.start).clamp(1, PIECE_BYTES as u64) as usize;
        file.handle.expect(range.clone());
        let stored = Stored { file: Arc::clone(file), range, bytes_read: Arc::clone(&bytes_read) };
        let mut bytes = match compression {
            Some(compression) => {
                compression.unpack(BufReader::with_capacity(piece, stored)).map_err(|error| failure(file, error))?
            }
            None => Box::new(stored),
        };
        if encoding != Encoding::UTF8 {
            let raw = vec![0; piece.max(4096)];
            bytes = Box::new(Decoded { bytes, decoder: Some(encoding.decoder()), raw, text: io::Cursor::default() });
        }
        Ok(Self { file: Arc::clone(file), bytes, bytes_read })
    }

    /// Gives 0 at the end.
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.bytes.read(buffer).map_err(|error| failure(&self.file, error))
    }

    /// The next `count` bytes, or all that are left.
    pub(super) fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count);
        self.bytes.by_ref().take(count as u64).read_to_end(&mut bytes).map_err(|error| failure(&self.file, error))?;
        Ok(bytes)
    }

    pub(super) fn skip(&mut self, count: u64) -> Result<()> {
        io::copy(&mut self.bytes.by_ref().take(count), &mut io::sink())
            .map(drop)
            .map_err(|error| failure(&self.file, error))
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Looks for damage in a compressed file, whose checksum comes after the text that it spoils. It gives up after
    /// a few seconds' work.
    pub(super) fn check_rest(mut self) -> Result<()> {
        self.skip(if self.file.listed.compression().is_some() { 1 << 30 } else { 0 })
    }
}

fn failure(file: &OpenFile, error: io::Error) -> Diagnostic {
    error.downcast().unwrap_or_else(|error| match (file.check_unchanged(), file.listed.compression()) {
        (Err(changed), _) => changed,
        (_, Some(compression)) => compression.explain(&file.listed.name, &error),
        (_, None) => Diagnostic::io("read", &file.listed.name, &error),
    })
}

/// The first bytes of a file, unpacked but not decoded.
pub(super) fn head(file: &Arc<OpenFile>) -> Result<Vec<u8>> {
    TextStream::open(file, 0..file.listed.status.length, Encoding::UTF8)?.take(16)
}

/// The encoding that the script names, unless the file has the byte order mark of UTF-8.
pub(super) fn encoding_of_file(file: &Arc<OpenFile>, named: Encoding) -> Result<Encoding> {
    if named == Encoding::UTF8 {
        return Ok(named);
    }
    let head = head(file)?;
    match wide_encoding(&head) {
        _ if head.starts_with("\u{FEFF}".as_bytes()) => Ok(Encoding::UTF8),
        // Without a mark, the two byte orders cannot be told apart in East Asian text.
        Some((page, cure)) if page != named.code_page() && (head[0] >= 0xFE || unit_bytes(named) == 1) => {
            let message = format!("{}, line 1: the file is not in the encoding {}", file.listed.name, named.name());
            Err(Diagnostic::error(message).help(cure))
        }
        _ => Ok(named),
    }
}

/// The size of the encoding's code unit.
pub(super) fn unit_bytes(encoding: Encoding) -> usize {
    match encoding.code_page() {
        1200 | 1201 => 2,
        12000 | 12001 => 4,
        _ => 1,
    }
}

pub(super) fn is_wide(head: &[u8]) -> bool {
    wide_encoding(head).is_some()
}

/// The code page of a file that starts as UTF-16 or UTF-32 does, and advice on reading it.
pub(super) fn wide_encoding(head: &[u8]) -> Option<(u16, &'static str)> {
    match head {
        [0xFF, 0xFE, 0, 0, ..] | [1..=255, 0, 0, 0, 1..=255, 0, 0, 0, ..] => {
            Some((12000, "the file looks like UTF-32; pass `encoding: Encoding.UTF32`"))
        }
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => {
            Some((1200, "the file looks like UTF-16; pass `encoding: Encoding.Unicode`"))
        }
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => {
            Some((1201, "the file looks like big-endian UTF-16; pass `encoding: Encoding.BigEndianUnicode`"))
        }
        _ => None,
    }
}

struct Stored {
    file: Arc<OpenFile>,
    range: Range<u64>,
    bytes_read: Arc<AtomicU64>,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.range.end - self.range.start).min(buffer.len() as u64);
        self.file.read_at(&mut buffer[..count as usize], self.range.start).map_err(io::Error::other)?;
        self.range.start += count;
        self.bytes_read.fetch_add(count, Ordering::Relaxed);
        Ok(count as usize)
    }
}

struct Decoded {
    bytes: Box<dyn Read + Send>,
    /// Nothing, after the end.
    decoder: Option<Decoder>,
    raw: Vec<u8>,
    text: io::Cursor<Vec<u8>>,
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            let Some(decoder) = self.decoder.as_mut().filter(|_| count == 0 && !buffer.is_empty()) else {
                return Ok(count);
            };
            let count = self.bytes.read(&mut self.raw)?;
            self.text.set_position(0);
            let text = self.text.get_mut();
            text.clear();
            let mut rest = &self.raw[..count];
            while let Err(InvalidBytes { consumed }) = decoder.decode(rest, count == 0, text) {
                text.push(0xFF);
                rest = &rest[consumed..];
            }
            if count == 0 {
                self.decoder = None;
            }
        }
    }
}
