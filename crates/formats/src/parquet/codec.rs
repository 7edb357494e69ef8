//! The compression of pages.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use bytes::Bytes;
use towada_ir::{Codec, Diagnostic};
use zstd::zstd_safe::{CParameter, Strategy};

use super::{Flaw, Result};

/// By their numbers in a file. The first LZ4 is the one that writers framed in three ways.
const NAMES: [&str; 8] = ["uncompressed", "snappy", "gzip", "lzo", "brotli", "lz4", "zstd", "lz4"];
const UNCOMPRESSED: i64 = 0;
const SNAPPY: i64 = 1;
const GZIP: i64 = 2;
const BROTLI: i64 = 4;
const FRAMED_LZ4: i64 = 5;
const ZSTD: i64 = 6;
const LZ4: i64 = 7;

pub(super) fn name_of(codec: i64) -> &'static str {
    NAMES.get(codec as usize).unwrap_or(&"unknown")
}

pub(super) fn number_of(codec: Codec) -> i64 {
    match codec {
        Codec::Uncompressed => UNCOMPRESSED,
        Codec::Snappy => SNAPPY,
        Codec::Gzip => GZIP,
        Codec::Brotli => BROTLI,
        Codec::Lz4 => LZ4,
        Codec::Zstd => ZSTD,
    }
}

thread_local! {
    static PACKER: RefCell<Option<zstd::bulk::Compressor<'static>>> = const { RefCell::new(None) };
    static UNPACKER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// The page as it is stored, which is in `scratch` unless it is the page itself.
pub(super) fn pack<'a>(codec: Codec, page: &'a [u8], scratch: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    // The scratch keeps its length, so that it is zeroed only when it grows.
    let mut room = |bytes: usize| scratch.resize(scratch.len().max(bytes), 0);
    let length = match codec {
        Codec::Uncompressed => return Ok(page),
        Codec::Snappy => {
            room(snap::raw::max_compress_len(page.len()));
            snap::raw::Encoder::new().compress(page, scratch)?
        }
        Codec::Lz4 => {
            room(lz4_flex::block::get_maximum_output_size(page.len()));
            lz4_flex::block::compress_into(page, scratch).map_err(io::Error::other)?
        }
        Codec::Zstd => {
            room(zstd::zstd_safe::compress_bound(page.len()));
            PACKER.with_borrow_mut(|packer| {
                let packer = if let Some(packer) = packer { packer } else { packer.insert(zstd_packer()?) };
                packer.compress_to_buffer(page, scratch.as_mut_slice())
            })?
        }
        Codec::Gzip => {
            scratch.clear();
            let mut packer = flate2::write::GzEncoder::new(&mut *scratch, flate2::Compression::new(3));
            packer.write_all(page)?;
            packer.finish()?.len()
        }
        Codec::Brotli => {
            scratch.clear();
            let options = brotli::enc::BrotliEncoderParams { quality: 3, size_hint: page.len(), ..Default::default() };
            brotli::BrotliCompress(&mut &*page, scratch, &options)?
        }
    };
    Ok(&scratch[..length])
}

/// The quickest search, with a table large enough to find most of what the default level does.
fn zstd_packer() -> io::Result<zstd::bulk::Compressor<'static>> {
    let mut packer = zstd::bulk::Compressor::new(2)?;
    for parameter in [
        CParameter::Strategy(Strategy::ZSTD_fast),
        CParameter::WindowLog(21),
        CParameter::HashLog(17),
        CParameter::MinMatch(7),
    ] {
        packer.set_parameter(parameter)?;
    }
    Ok(packer)
}

/// `size` is what the page's header claims. Room is made for it only as far as the packed bytes could fill it.
pub(super) fn unpack(codec: i64, packed: Bytes, size: usize) -> Result<Bytes> {
    let lz4_room = || (size <= packed.len() * 255).then(|| vec![0; size]);
    let stream = |reader: &mut dyn Read| {
        let mut page = Vec::with_capacity(size.min(packed.len() * 64) + 32);
        reader.take(size as u64 + 1).read_to_end(&mut page).ok().map(|_| page)
    };
    let page = match codec {
        UNCOMPRESSED => return Ok(packed),
        _ if size == 0 => Some(Vec::new()),
        SNAPPY => super::snappy::unpack(&packed, size),
        GZIP => stream(&mut flate2::bufread::MultiGzDecoder::new(&packed[..])),
        BROTLI => stream(&mut brotli::Decompressor::new(&packed[..], 1 << 16)),
        ZSTD if size <= (packed.len() * 64).max(1 << 20) => {
            let mut page = Vec::with_capacity(size);
            UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress_to_buffer(&packed, &mut page)).ok().map(|_| page)
        }
        ZSTD => zstd::Decoder::with_buffer(&packed[..]).ok().and_then(|mut reader| {
            reader.window_log_max(31).ok()?;
            stream(&mut reader)
        }),
        LZ4 => lz4_room().and_then(|mut page| lz4_block(&packed, &mut page).map(|()| page)),
        FRAMED_LZ4 => lz4_room()
            .and_then(|mut page| {
                hadoop_lz4(&packed, &mut page).or_else(|| lz4_block(&packed, &mut page)).map(|()| page)
            })
            .or_else(|| stream(&mut lz4_flex::frame::FrameDecoder::new(&packed[..]))),
        _ => {
            return Err(Flaw::refused(Diagnostic::unsupported(format!("Parquet with {} compression", name_of(codec)))));
        }
    };
    page.filter(|page| page.len() == size).map(Bytes::from).ok_or(Flaw::Corrupt("a page cannot be decompressed"))
}

fn lz4_block(packed: &[u8], page: &mut [u8]) -> Option<()> {
    (lz4_flex::block::decompress_into(packed, page).ok()? == page.len()).then_some(())
}

/// Blocks, each after its two sizes.
fn hadoop_lz4(mut packed: &[u8], mut page: &mut [u8]) -> Option<()> {
    while !page.is_empty() {
        let mut size = || Some(u32::from_be_bytes(*packed.split_off(..4)?.first_chunk()?) as usize);
        let (unpacked, stored) = (size()?, size()?);
        lz4_block(packed.split_off(..stored)?, page.split_off_mut(..unpacked)?)?;
    }
    Some(())
}
