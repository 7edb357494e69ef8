//! Compressed files, known by their extensions.

use std::io::{self, BufRead, Read, Write};

use flate2::bufread::GzDecoder;
use towada_ir::Diagnostic;
use towada_ir::limits::DECOMPRESSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Zstandard,
}

impl Compression {
    pub(crate) fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "gz" => Some(Self::Gzip),
            "bz2" => Some(Self::Bzip2),
            "zst" => Some(Self::Zstandard),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Zstandard => "Zstandard",
        }
    }

    /// Unpacks every member or frame.
    pub(crate) fn unpack(self, packed: impl BufRead + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(packed)))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Zstandard => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(DECOMPRESSION.max.ilog2())?;
                Box::new(decoder)
            }
        })
    }

    /// What a failure to unpack means for the user.
    pub(crate) fn explain(self, file: &str, error: &io::Error) -> Diagnostic {
        let kind = self.name();
        if error.kind() == io::ErrorKind::UnexpectedEof {
            Diagnostic::error(format!("{file} is truncated: its {kind} data ends early"))
                .help("copy the file again, or wait until it is completely written")
        } else if error.to_string().contains("too much memory") {
            DECOMPRESSION.exceeded(format_args!("{file} has a Zstandard window that is too large"))
        } else {
            Diagnostic::error(format!("{file} is corrupt, or is not {kind} data: {error}"))
                .help("copy the file again; if it is not compressed, take the extension off its name")
        }
    }

    /// Appends one whole member or frame, with a checksum.
    pub(crate) fn pack(self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::new(3));
                encoder.write_all(bytes)?;
                encoder.finish()?
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::default());
                encoder.write_all(bytes)?;
                encoder.finish()?
            }
            Self::Zstandard => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
                encoder.write_all(bytes)?;
                encoder.finish()?
            }
        };
        Ok(())
    }
}

/// Every member of a gzip file. Zeros after one are padding, as they are to `gzip`, though not to `MultiGzDecoder`.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            if let count @ 1.. = member.read(buffer)? {
                return Ok(count);
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
