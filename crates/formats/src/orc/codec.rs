//! Compression. A compressed stream is a row of blocks, each behind three bytes that give its stored length and say
//! whether it was left as it was.

use std::cell::RefCell;

use bytes::BytesMut;
use flate2::{Compress, Decompress, FlushCompress, FlushDecompress, Status};

use super::proto::Compression;
use super::{Decoded, Fault, lzo};

/// The most that a block holds in files that towada writes, and in those that do not say.
pub(super) const BLOCK_BYTES: usize = 256 << 10;

pub(super) const HEADER_BYTES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Codec {
    pub kind: Compression,
    /// The most that a block unpacks to.
    pub block_bytes: usize,
}

/// A thread's libraries and room, which cost more to set up than a small block does to unpack.
#[derive(Default)]
struct Tools {
    room: Vec<u8>,
    inflate: Option<Decompress>,
    deflate: Option<Compress>,
    from_zstd: Option<zstd::bulk::Decompressor<'static>>,
    to_zstd: Option<zstd::bulk::Compressor<'static>>,
    to_snappy: Option<snap::raw::Encoder>,
}

thread_local!(static TOOLS: RefCell<Tools> = RefCell::default());

/// A block's stored length, and whether it is packed.
pub(super) fn block_header(bytes: [u8; HEADER_BYTES]) -> (usize, bool) {
    (u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize >> 1, bytes[0] & 1 == 0)
}

impl Codec {
    pub(super) fn is_on(self) -> bool {
        self.kind != Compression::None
    }

    /// Appends what a packed block holds. Room grows by trial, so a declared size alone allocates nothing.
    pub(super) fn unpack(self, block: &[u8], out: &mut BytesMut) -> Decoded<()> {
        let best_ratio = if self.kind == Compression::Zstd { 1 << 15 } else { 1 << 11 };
        let most = self.block_bytes.min(block.len() * best_ratio);
        TOOLS.with_borrow_mut(|tools| {
            let mut room = most.min(BLOCK_BYTES);
            loop {
                if let Some(bytes) = tools.unpack(self.kind, block, room) {
                    out.extend_from_slice(bytes);
                    return Ok(());
                }
                if room == most {
                    return Err(Fault::Corrupt("a compressed block does not unpack"));
                }
                room = most.min(room * 4);
            }
        })
    }

    /// Appends a message as a stream, and gives its stored length.
    pub(super) fn pack_message(self, message: &impl prost::Message, out: &mut Vec<u8>) -> u64 {
        let start = out.len();
        self.pack(&message.encode_to_vec(), out);
        (out.len() - start) as u64
    }

    /// Appends bytes as whole blocks.
    pub(super) fn pack(self, bytes: &[u8], out: &mut Vec<u8>) {
        if !self.is_on() {
            return out.extend_from_slice(bytes);
        }
        TOOLS.with_borrow_mut(|tools| {
            for block in bytes.chunks(self.block_bytes) {
                let packed = tools.pack(self.kind, block).filter(|packed| packed.len() < block.len());
                let stored = packed.unwrap_or(block);
                out.extend_from_slice(
                    &(stored.len() << 1 | usize::from(packed.is_none())).to_le_bytes()[..HEADER_BYTES],
                );
                out.extend_from_slice(stored);
            }
        });
    }
}

fn room_of(room: &mut Vec<u8>, bytes: usize) -> &mut [u8] {
    if room.len() < bytes {
        *room = vec![0; bytes];
    }
    &mut room[..bytes]
}

impl Tools {
    fn unpack(&mut self, kind: Compression, block: &[u8], room: usize) -> Option<&[u8]> {
        let room = room_of(&mut self.room, room);
        let length = match kind {
            Compression::None => None,
            Compression::Zlib => {
                let inflate = self.inflate.get_or_insert_with(|| Decompress::new(false));
                inflate.reset(false);
                let status = inflate.decompress(block, room, FlushDecompress::Finish).ok()?;
                (status == Status::StreamEnd).then(|| inflate.total_out() as usize)
            }
            Compression::Snappy => snap::raw::Decoder::new().decompress(block, room).ok(),
            Compression::Lzo => lzo::unpack(block, room),
            Compression::Lz4 => lz4_flex::block::decompress_into(block, room).ok(),
            Compression::Zstd => self.from_zstd.get_or_insert_default().decompress_to_buffer(block, room).ok(),
        };
        Some(&room[..length?])
    }

    /// Gives nothing for a block that is better left as it is.
    fn pack(&mut self, kind: Compression, block: &[u8]) -> Option<&[u8]> {
        let room = room_of(&mut self.room, 2 * block.len() + 64);
        let length = match kind {
            Compression::None | Compression::Lzo => None,
            Compression::Zlib => {
                let deflate = self.deflate.get_or_insert_with(|| Compress::new(flate2::Compression::new(3), false));
                deflate.reset();
                let status = deflate.compress(block, room, FlushCompress::Finish).ok()?;
                (status == Status::StreamEnd).then(|| deflate.total_out() as usize)
            }
            Compression::Snappy => {
                self.to_snappy.get_or_insert_with(snap::raw::Encoder::new).compress(block, room).ok()
            }
            Compression::Lz4 => lz4_flex::block::compress_into(block, room).ok(),
            Compression::Zstd => {
                let zstd = self.to_zstd.get_or_insert_with(|| zstd::bulk::Compressor::new(1).expect("1 is a level"));
                zstd.compress_to_buffer(block, room).ok()
            }
        };
        Some(&room[..length?])
    }
}
