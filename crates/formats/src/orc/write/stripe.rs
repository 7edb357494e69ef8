//! Laying out one stripe: the indexes of all its columns, their data, and its footer.

use prost::Message;

use crate::orc::codec::Codec;
use crate::orc::proto::{Encoding, RowIndex, Stream, StreamKind, Stripe, StripeFooter};

/// Takes the columns in order.
pub(super) struct StripeWriter<'a> {
    codec: Codec,
    /// The data goes straight here. The indexes, which depend on it, are then put in front.
    out: &'a mut Vec<u8>,
    start: usize,
    indexes: Vec<u8>,
    index_streams: Vec<Stream>,
    data_streams: Vec<Stream>,
    encodings: Vec<Encoding>,
}

impl<'a> StripeWriter<'a> {
    pub(super) fn new(codec: Codec, out: &'a mut Vec<u8>) -> Self {
        let (indexes, index_streams, data_streams, encodings) = Default::default();
        Self { codec, start: out.len(), out, indexes, index_streams, data_streams, encodings }
    }

    fn stream(&self, kind: StreamKind, length: usize) -> Stream {
        Stream { kind: kind.into(), column: self.encodings.len() as u32, length: length as u64 }
    }

    /// Adds a stream. Each row group's positions gain where its start in these bytes has gone, and then `rest`.
    pub(super) fn data(
        &mut self,
        kind: StreamKind,
        bytes: &[u8],
        starts: &[usize],
        rest: &[u64],
        index: &mut RowIndex,
    ) {
        let before = self.out.len();
        let blocks = self.codec.pack(bytes, self.out);
        self.data_streams.push(self.stream(kind, self.out.len() - before));
        for (group, &start) in index.groups.iter_mut().zip(starts) {
            match self.codec.is_on() {
                true => group
                    .positions
                    .extend([blocks[start / self.codec.block_bytes], (start % self.codec.block_bytes) as u64]),
                false => group.positions.push(start as u64),
            }
            group.positions.extend(rest);
        }
    }

    pub(super) fn index(&mut self, kind: StreamKind, message: &impl Message) {
        let length = self.codec.pack_message(message, &mut self.indexes);
        self.index_streams.push(self.stream(kind, length as usize));
    }

    pub(super) fn end_column(&mut self, encoding: Encoding) {
        self.encodings.push(encoding);
    }

    /// The stripe's offset is left for the file's footer to work out.
    pub(super) fn finish(self, rows: u64) -> Stripe {
        let (index_length, data_length) = (self.indexes.len() as u64, (self.out.len() - self.start) as u64);
        self.out.splice(self.start..self.start, self.indexes);
        let streams = [self.index_streams, self.data_streams].concat();
        let footer = StripeFooter { streams, encodings: self.encodings, zone: Some("GMT".to_owned()) };
        Stripe { offset: 0, index_length, data_length, footer_length: self.codec.pack_message(&footer, self.out), rows }
    }
}
