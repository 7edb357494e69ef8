//! One stripe's footer: where its streams are, and how its columns are encoded.

use std::collections::HashMap;
use std::ops::Range;

use prost::Message;

use super::input::{Input, Store};
use crate::orc::proto::{StreamKind, Stripe, StripeFooter};
use crate::orc::{Decoded, Fault};

pub(super) struct Streams {
    pub footer: StripeFooter,
    pub store: Store,
    places: HashMap<(usize, StreamKind), Range<u64>, foldhash::fast::RandomState>,
}

impl Streams {
    /// Finds the streams of the columns that `is_used` picks.
    pub(super) fn read(stripe: &Stripe, store: Store, is_used: impl Fn(usize) -> bool) -> Decoded<Self> {
        let end = stripe.offset + stripe.index_length + stripe.data_length;
        let footer: StripeFooter = store.message(end..end + stripe.footer_length, "a stripe's footer is malformed")?;
        let (mut places, mut start) = (HashMap::default(), stripe.offset);
        for stream in &footer.streams {
            if stream.length > end - start {
                return Err(Fault::Corrupt("a stream lies outside its stripe"));
            }
            if let (Ok(kind), true) = (StreamKind::try_from(stream.kind), is_used(stream.column as usize)) {
                places.insert((stream.column as usize, kind), start..start + stream.length);
            }
            start += stream.length;
        }
        Ok(Self { footer, store, places })
    }

    pub(super) fn has(&self, column: usize, kind: StreamKind) -> bool {
        self.places.get(&(column, kind)).is_some_and(|place| !place.is_empty())
    }

    /// Writers leave out streams that would be empty.
    fn place(&self, column: usize, kind: StreamKind) -> Range<u64> {
        self.places.get(&(column, kind)).cloned().unwrap_or(0..0)
    }

    pub(super) fn input(&self, column: usize, kind: StreamKind) -> Input {
        self.store.input(self.place(column, kind))
    }

    pub(super) fn index<M: Message + Default>(&self, column: usize, kind: StreamKind) -> Decoded<M> {
        self.store.message(self.place(column, kind), "an index is malformed")
    }

    pub(super) fn places(&self, pick: impl Fn(usize, StreamKind) -> bool) -> impl Iterator<Item = Range<u64>> {
        self.places.iter().filter(move |((column, kind), _)| pick(*column, *kind)).map(|(_, place)| place.clone())
    }

    /// Asks an object store for these streams at once. A local file is read bit by bit.
    pub(super) fn expect(&mut self, pick: impl Fn(usize, StreamKind) -> bool) -> Decoded<()> {
        if self.store.counted.file.listed.location.as_local().is_none() {
            self.store = self.store.holding(self.places(pick))?;
        }
        Ok(())
    }
}
