//! Streams under way, and the layout of a stripe: the indexes of all its columns, their data, and its footer.

use prost::Message;

use crate::orc::codec::Codec;
use crate::orc::proto::{Encoding, RowIndex, Stream, StreamKind, Stripe, StripeFooter};

/// A stream that is compressed as it grows, while its bytes are still in the cache.
#[derive(Default)]
pub(super) struct Output {
    /// The bytes that are not yet compressed. Those of the row group under way are all here.
    pub fresh: Vec<u8>,
    parts: Vec<Vec<u8>>,
    stored_bytes: usize,
    /// Where each row group starts: a block, and a place in what it holds.
    starts: Vec<(usize, usize)>,
    next_start: (usize, usize),
}

impl Output {
    pub(super) fn of(fresh: Vec<u8>) -> Self {
        Self { fresh, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.stored_bytes + self.fresh.len()
    }

    /// The bytes of the row group under way.
    pub(super) fn group(&self) -> &[u8] {
        &self.fresh[self.next_start.1..]
    }

    pub(super) fn end_group(&mut self, codec: Codec) {
        if self.fresh.len() >= codec.block_bytes / 2 {
            self.store(codec);
        }
        self.starts.push(std::mem::replace(&mut self.next_start, (self.stored_bytes, self.fresh.len())));
    }

    fn store(&mut self, codec: Codec) {
        let mut part = Vec::new();
        codec.pack(&self.fresh, &mut part);
        self.fresh.clear();
        self.stored_bytes += part.len();
        self.parts.push(part);
    }
}

/// Takes the columns in order.
pub(super) struct StripeWriter {
    codec: Codec,
    indexes: Vec<(Stream, Output)>,
    data: Vec<(Stream, Output)>,
    encodings: Vec<Encoding>,
}

impl StripeWriter {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, indexes: Vec::new(), data: Vec::new(), encodings: Vec::new() }
    }

    fn finished(&self, kind: StreamKind, mut output: Output) -> (Stream, Output) {
        output.store(self.codec);
        output.fresh = Vec::new();
        (Stream { kind: kind.into(), column: self.encodings.len() as u32, length: output.len() as u64 }, output)
    }

    /// Adds a stream. The positions of each row group that it marks gain the group's start, and then `rest`.
    pub(super) fn data(&mut self, kind: StreamKind, output: Output, rest: &[u64], index: &mut RowIndex) {
        for (group, &(block, inside)) in index.groups.iter_mut().zip(&output.starts) {
            match self.codec.is_on() {
                true => group.positions.extend([block as u64, inside as u64]),
                false => group.positions.push((block + inside) as u64),
            }
            group.positions.extend(rest);
        }
        self.data.push(self.finished(kind, output));
    }

    pub(super) fn index(&mut self, kind: StreamKind, message: &impl Message) {
        self.indexes.push(self.finished(kind, Output::of(message.encode_to_vec())));
    }

    pub(super) fn end_column(&mut self, encoding: Encoding) {
        self.encodings.push(encoding);
    }

    /// Appends the stripe. Its offset is left for the file's footer to work out.
    pub(super) fn write(self, rows: u64, out: &mut Vec<u8>) -> Stripe {
        let [index_length, data_length]: [u64; 2] =
            [&self.indexes, &self.data].map(|all| all.iter().map(|own| own.0.length).sum());
        let mut footer = StripeFooter { streams: Vec::new(), encodings: self.encodings, zone: Some("GMT".to_owned()) };
        out.reserve((index_length + data_length) as usize + 64 * footer.encodings.len());
        for (stream, output) in self.indexes.into_iter().chain(self.data) {
            footer.streams.push(stream);
            output.parts.into_iter().for_each(|part| out.extend_from_slice(&part));
        }
        Stripe { offset: 0, index_length, data_length, footer_length: self.codec.pack_message(&footer, out), rows }
    }
}
