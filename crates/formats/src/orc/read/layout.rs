//! What a scan needs of one file: which columns, and which stripes and row groups.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use towada_ir::{Bounds, Test};

use super::input::Counted;
use super::statistics::Summary;
use super::stripe::Streams;
use super::tail::Tail;
use super::time::WriterZone;
use crate::columnar::{Request, Source, order};
use crate::orc::Decoded;
use crate::orc::proto::{BloomFilter, List, RowIndex, StreamKind, Type, TypeKind};

pub(super) struct Layout {
    pub tail: Tail,
    /// For each declared field that is wanted or tested.
    pub sources: Vec<Option<Source>>,
    /// For each column, whether it is decoded.
    pub needed: Vec<bool>,
    pub row_bytes: u64,
    /// The columns of the tested fields.
    tested: BTreeMap<usize, usize>,
    /// For each stripe, whether statistics allow a row that matters.
    pub kept: Vec<bool>,
}

/// The rows of a stripe that may matter.
pub(super) struct Selection {
    /// Each starts a row group. The last is first.
    pub rows: Vec<Range<u64>>,
    /// By column. They are all there if any range starts after row 0.
    pub indexes: BTreeMap<usize, RowIndex>,
}

impl Layout {
    pub(super) fn read(counted: &Arc<Counted>, request: &Request) -> Decoded<Self> {
        let tail = Tail::read(counted)?;
        let sources = request.sources(&tail.fields, &counted.file.listed.name)?;
        let (types, stripes) = (&tail.footer.types, tail.footer.stripes.len());
        let mut needed = vec![false; types.len()];
        needed[0] = true;
        request.wanted.iter().flat_map(|&field| &sources[field]).for_each(|source| mark(types, 0, source, &mut needed));
        let tested = request.predicate.iter().flat_map(towada_ir::Predicate::fields);
        let tested = tested.filter_map(|field| Some((field, leaf(types, 0, sources[field].as_ref()?)?))).collect();
        let mut layout =
            Self { row_bytes: tail.row_bytes(&needed), tail, sources, needed, tested, kept: vec![true; stripes] };

        let allows = |statistics: &[Bytes], rows| {
            let summary = |column: usize| Some(Summary { statistics: statistics.get(column)?, rows, in_utc: false });
            layout.allows(request, &summary, &mut |_, _| true)
        };
        let Tail { footer, metadata, .. } = &layout.tail;
        if !allows(&footer.statistics, footer.rows) {
            layout.kept.fill(false);
        } else if stripes > 1 && !layout.tested.is_empty() {
            let all: List = layout.tail.store(counted).message(metadata.clone(), "its statistics are malformed")?;
            if all.items.len() == stripes {
                let keep = |(own, rows)| List::decode(own).map_or(true, |own| allows(&own.items, rows));
                layout.kept =
                    all.items.into_iter().zip(footer.stripes.iter().map(|stripe| stripe.rows)).map(keep).collect();
            }
        }
        Ok(layout)
    }

    pub(super) fn is_tested(&self, column: usize) -> bool {
        self.tested.values().any(|&tested| tested == column)
    }

    /// Whether some of the summarised rows may meet the predicate. `may_pass` can also rule out a field's test.
    fn allows<'a>(
        &self,
        request: &Request,
        summary: &dyn Fn(usize) -> Option<Summary<'a>>,
        may_pass: &mut dyn FnMut(usize, &Test) -> bool,
    ) -> bool {
        let Some(predicate) = &request.predicate else { return true };
        let mut known = BTreeMap::new();
        predicate.may_hold(&mut |field, test| {
            let kind = &request.fields[field].ty.kind;
            let bounds = known.entry(field).or_insert_with(|| match self.tested.get(&field) {
                Some(&column) => summary(column).map_or(Bounds::UNKNOWN, |own| self.tail.bounds(column, kind, own)),
                None => Bounds { may_have_values: self.sources[field] != Some(Source::Absent), ..Bounds::UNKNOWN },
            });
            test.may_pass(bounds, &|a, b| order(a, b, kind)) && may_pass(field, test)
        })
    }

    pub(super) fn select(&self, request: &Request, rows: u64, streams: &mut Streams) -> Decoded<Selection> {
        let all = || Selection { rows: std::iter::once(0..rows).collect(), indexes: BTreeMap::new() };
        let (stride, mut indexes) = (u64::from(self.tail.footer.group_rows), BTreeMap::new());
        if self.tested.is_empty() || stride == 0 {
            return Ok(all());
        }
        let groups = rows.div_ceil(stride) as usize;
        // Gives false if the writer left an index out.
        let load = |column: usize, streams: &Streams, indexes: &mut BTreeMap<usize, RowIndex>| -> Decoded<bool> {
            if let Entry::Vacant(entry) = indexes.entry(column) {
                entry.insert(streams.index(column, StreamKind::RowIndex)?);
            }
            Ok(indexes[&column].groups.len() == groups)
        };
        streams.expect(|_, kind| kind == StreamKind::RowIndex)?;
        for &column in self.tested.values() {
            if !load(column, streams, &mut indexes)? {
                return Ok(all());
            }
        }

        let in_utc = streams.footer.zone.as_deref().and_then(WriterZone::named).is_some_and(|zone| zone.is_utc());
        let mut filters =
            Filters { layout: self, request, streams, groups, loaded: BTreeMap::new(), hashes: BTreeMap::new() };
        let mut kept: Vec<Range<u64>> = Vec::new();
        for group in (0..groups).rev() {
            let start = group as u64 * stride;
            let (own, mut failure) = (stride.min(rows - start), Ok(true));
            let summary =
                |column| Some(Summary { statistics: &indexes[&column].groups[group].statistics, rows: own, in_utc });
            let may_pass = &mut |field, test: &Test| {
                filters.may_pass(field, test, group).unwrap_or_else(|fault| {
                    failure = Err(fault);
                    true
                })
            };
            if self.allows(request, &summary, may_pass) & failure? {
                match kept.last_mut() {
                    Some(next) if next.start == start + own => next.start = start,
                    _ => kept.push(start..start + own),
                }
            }
        }
        if kept.first().is_some_and(|last| last.start > 0) {
            for column in (0..self.needed.len()).filter(|&column| self.needed[column]) {
                let is_bare = self.tail.footer.types[column].kind() == TypeKind::Struct
                    && !streams.has(column, StreamKind::Present);
                if !is_bare && !load(column, streams, &mut indexes)? {
                    return Ok(all());
                }
            }
        }
        Ok(Selection { rows: kept, indexes })
    }
}

/// A stripe's bloom filters, which are read when statistics have left a question open.
struct Filters<'a> {
    layout: &'a Layout,
    request: &'a Request,
    streams: &'a Streams,
    groups: usize,
    loaded: BTreeMap<usize, List>,
    /// By the address of a test.
    hashes: BTreeMap<*const Test, Option<Vec<u64>>>,
}

impl Filters<'_> {
    fn may_pass(&mut self, field: usize, test: &Test, group: usize) -> Decoded<bool> {
        let (Test::In(values), Some(&column)) = (test, self.layout.tested.get(&field)) else { return Ok(true) };
        if !self.streams.has(column, StreamKind::BloomFilter) {
            return Ok(true);
        }
        let hashes = || self.layout.tail.hashes(column, &self.request.fields[field].ty.kind, values);
        let Some(hashes) = self.hashes.entry(test).or_insert_with(hashes) else { return Ok(true) };
        if let Entry::Vacant(entry) = self.loaded.entry(column) {
            entry.insert(self.streams.index(column, StreamKind::BloomFilter)?);
        }
        let filters = &self.loaded[&column].items;
        let filter = (filters.len() == self.groups).then(|| BloomFilter::decode(&*filters[group]).ok()).flatten();
        Ok(filter.is_none_or(|filter| hashes.iter().any(|&hash| filter.may_hold(hash))))
    }
}

/// The first child of this name. A union's tag is no child.
fn child(ty: &Type, name: &str) -> Option<usize> {
    let index = match ty.kind() {
        TypeKind::Struct => ty.names.iter().position(|own| own == name),
        _ => (0..ty.children.len()).find(|&index| ty.child_name(index) == name),
    };
    Some(ty.children[index?] as usize)
}

/// Marks a column, and those under it that the source names.
fn mark(types: &[Type], column: usize, source: &Source, needed: &mut [bool]) {
    needed[column] = true;
    match source {
        Source::Absent | Source::Scalar => {}
        Source::Items(items) if types[column].kind() == TypeKind::List => mark(types, column + 1, items, needed),
        Source::Items(entries) => mark(types, column, entries, needed),
        Source::Fields(fields) => fields.iter().for_each(|field| mark(types, column, field, needed)),
        Source::Member(name, source) => {
            child(&types[column], name).into_iter().for_each(|child| mark(types, child, source, needed));
        }
    }
}

/// The scalar column that a source leads to through structs alone.
fn leaf(types: &[Type], column: usize, source: &Source) -> Option<usize> {
    match source {
        Source::Scalar => Some(column),
        Source::Member(name, source) if types[column].kind() == TypeKind::Struct => {
            leaf(types, child(&types[column], name)?, source)
        }
        _ => None,
    }
}
