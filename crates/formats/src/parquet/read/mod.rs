//! Reading Parquet into the IR's layouts.
//!
//! A plan matches the declared fields to each file once. A reader then takes its range's row groups in turn: it asks
//! [`prune`] which rows matter, streams the pages that hold them, and converts a batch at a time.

mod column;
mod describe;
mod fetch;
mod footer;
mod nested;
mod prune;
mod values;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use towada_ir::{Column, Diagnostic};

use self::column::ColumnReader;
pub(crate) use self::describe::describe;
use self::fetch::Fetcher;
use self::footer::Footer;
use self::nested::{assemble, narrowed, structure};
pub(super) use self::prune::Gauge;
use self::prune::{Pruner, add_range, pages_of, range_of};
use super::metadata::Group;
use super::schema::Node;
use super::table::{self, Extra};
use super::{Flaw, Result};
use crate::columnar::{BATCH_ROWS, FooterCache, Naming, Request, Source, import, import_scalar};
use crate::file::OpenFile;
use crate::{Batch, InputFile, ReadCounts};

pub(crate) struct ParquetPlan {
    pub(crate) request: Request,
    files: FooterCache<Layout>,
}

/// One file, as a scan sees it.
struct Layout {
    footer: Footer,
    outputs: Vec<Output>,
    /// The leaves of the outputs, in the order in which they take them.
    leaves: Vec<usize>,
    /// For each leaf of the file, whether it is read or tested.
    is_used: Vec<bool>,
    pruner: Option<Pruner>,
}

/// A wanted field.
struct Output {
    column: Column,
    source: Source,
    node: Option<Node>,
    /// For a table, the columns that hold the rest of its values.
    extras: Vec<(Extra, Node)>,
}

pub(crate) struct ParquetReader {
    plan: Arc<ParquetPlan>,
    layout: Arc<Layout>,
    /// Nothing, if the range has no groups or has been read.
    fetcher: Option<Fetcher>,
    groups: Range<usize>,
    open: OpenGroup,
    counts: ReadCounts,
}

#[derive(Default)]
struct OpenGroup {
    rows_before: u64,
    rows: VecDeque<Range<u64>>,
    batch_rows: u64,
    readers: Vec<ColumnReader>,
}

fn fetcher_of(file: &InputFile) -> Result<Fetcher, Diagnostic> {
    Ok(Fetcher { file: OpenFile::open_exact(file)?, bytes_read: 0 })
}

/// A file that was rewritten under a reader looks damaged, so that is ruled out first.
fn explain(flaw: Flaw, fetcher: &Fetcher) -> Diagnostic {
    fetcher.file.check_unchanged().err().unwrap_or_else(|| flaw.at(&fetcher.file.listed.name))
}

impl ParquetPlan {
    pub(crate) fn new(request: Request) -> Self {
        Self { request, files: FooterCache::default() }
    }

    pub(crate) fn open(self: &Arc<Self>, file: &InputFile, range: Range<u64>) -> Result<ParquetReader, Diagnostic> {
        let mut opened = None;
        let layout = self.files.get(file, || {
            let fetcher = opened.insert(fetcher_of(file)?);
            Footer::read(fetcher)
                .and_then(|footer| self.lay_out(footer, &file.name))
                .map_err(|flaw| explain(flaw, fetcher))
        })?;
        let before = |offset| layout.footer.groups.partition_point(|group| group.start < offset);
        let mut groups = before(range.start)..before(range.end);
        let mut counts =
            ReadCounts { bytes_read: opened.as_ref().map_or(0, |fetcher| fetcher.bytes_read), ..Default::default() };
        if range.start == 0 && layout.is_ruled_out() {
            (counts.files_skipped, groups) = (1, 0..0);
        }
        let fetcher = (!groups.is_empty()).then(|| opened.map_or_else(|| fetcher_of(file), Ok)).transpose()?;
        Ok(ParquetReader { plan: Arc::clone(self), layout, fetcher, groups, open: OpenGroup::default(), counts })
    }

    fn lay_out(&self, footer: Footer, file: &str) -> Result<Layout> {
        let (request, schema) = (&self.request, &footer.schema);
        let is_table = request.naming == Naming::Table;
        if is_table {
            table::check_version(&footer.properties, file)?;
        }
        let sources = request.sources(&schema.fields(), file)?;
        let named: HashMap<&str, &Node> = schema.columns.iter().rev().map(|node| (&*node.name, node)).collect();
        let output = |field: usize| {
            let (column, source) = (request.fields[field].clone(), sources[field].clone().expect("it was asked for"));
            let node = if let Source::Member(name, inner) = &source {
                Some(narrowed(named[name.as_str()], &[inner]))
            } else {
                None
            };
            let extras = if is_table && node.is_some() { table::extras(&column) } else { Vec::new() };
            let extras = extras
                .into_iter()
                .filter_map(|extra| named.get(extra.name.as_str()).map(|&node| (extra, node.clone())));
            Output { extras: extras.collect(), column, source, node }
        };
        let outputs: Vec<Output> = request.wanted.iter().map(|&field| output(field)).collect();
        let nodes =
            outputs.iter().flat_map(|output| output.node.iter().chain(output.extras.iter().map(|extra| &extra.1)));
        let leaves: Vec<usize> = nodes.flat_map(Node::leaves).collect();

        let pruner = request.predicate.as_ref().map(|predicate| {
            let mut pruner =
                Pruner { predicate: predicate.clone(), gauges: Default::default(), absent: Default::default() };
            for field in predicate.fields() {
                let Output { column, node, extras, .. } = output(field);
                let leaves = node.map_or(Vec::new(), |node| node.leaves());
                if leaves.is_empty() && column.ty.nullable {
                    pruner.absent.insert(field);
                } else if let (&[index], false) = (leaves.as_slice(), column.ty.kind.is_nested()) {
                    let losses = is_table.then(|| extras.iter().map(|extra| extra.0.loss).collect());
                    let (leaf, is_ordered) = (schema.leaves[index].clone(), footer.trusts_order(index));
                    pruner.gauges.insert(field, Gauge { index, leaf, kind: column.ty.kind, is_ordered, losses });
                }
            }
            pruner
        });
        let mut is_used = vec![false; schema.leaves.len()];
        let tested = pruner.iter().flat_map(|pruner| pruner.gauges.values().map(|gauge| gauge.index));
        leaves.iter().copied().chain(tested).for_each(|leaf| is_used[leaf] = true);
        Ok(Layout { footer, outputs, leaves, is_used, pruner })
    }
}

impl Layout {
    fn group(&self, index: usize) -> Result<Group> {
        self.footer.group(index, &|leaf| self.is_used.get(leaf) == Some(&true))
    }

    fn is_ruled_out(&self) -> bool {
        let mut groups = 0..self.footer.groups.len();
        let is_out = |pruner: &Pruner, index| self.group(index).is_ok_and(|group| !pruner.may_hold(&group));
        !groups.is_empty() && self.pruner.as_ref().is_some_and(|pruner| groups.all(|index| is_out(pruner, index)))
    }

    fn open_group(&self, index: usize, fetcher: &mut Fetcher) -> Result<OpenGroup> {
        let group = self.group(index)?;
        let whole = 0..group.rows;
        let rows = match &self.pruner {
            _ if whole.is_empty() => Vec::new(),
            Some(pruner) => pruner.rows(&group, fetcher)?,
            None => vec![whole.clone()],
        };
        let Some(first) = rows.first() else { return Ok(OpenGroup::default()) };
        let chunks: Vec<_> = self.leaves.iter().map(|&leaf| &group.chunks[leaf]).collect();
        let index_of = |chunk: &super::metadata::Chunk| chunk.offset_index.filter(|_| *first != whole).map(range_of);
        let mut indexes =
            fetcher.all(&chunks.iter().filter_map(|chunk| index_of(chunk)).collect::<Vec<_>>())?.into_iter();
        let (mut extents, mut stretches) = (Vec::new(), Vec::new());
        for chunk in &chunks {
            let (mut bytes, mut held) = (vec![chunk.range()], Vec::new());
            if let Some(index) = index_of(chunk).and_then(|_| indexes.next()) {
                let pages = pages_of(&index, chunk, group.rows)?;
                // What comes before the first page is the dictionary.
                bytes[0].end = pages[0].0.start;
                for (page, page_rows) in pages {
                    let next = rows.get(rows.partition_point(|rows| rows.end <= page_rows.start));
                    if next.is_some_and(|rows| rows.start < page_rows.end) {
                        add_range(&mut bytes, page);
                        add_range(&mut held, page_rows);
                    }
                }
            }
            extents.push(bytes);
            stretches.push(held);
        }
        let streams = fetcher.streams(extents)?.into_iter().zip(&chunks).zip(stretches);
        let readers = streams.map(|((stream, chunk), held)| ColumnReader::new(stream, chunk.codec, held)).collect();

        // Wide rows and long lists make smaller batches.
        const BATCH_BYTES: u64 = 8 << 20;
        let bytes =
            chunks.iter().fold(0u64, |sum, chunk| sum.saturating_add(chunk.unpacked_bytes.max(8 * chunk.values)));
        let batch_rows = (BATCH_BYTES / (bytes / group.rows).max(1)).clamp(1, BATCH_ROWS as u64);
        Ok(OpenGroup { rows_before: self.footer.groups[index].rows_before, rows: rows.into(), batch_rows, readers })
    }
}

impl ParquetReader {
    pub(crate) fn next_batch(&mut self) -> Result<Option<Batch>, Diagnostic> {
        let Some(mut fetcher) = self.fetcher.take() else { return Ok(None) };
        let batch = self.read_batch(&mut fetcher).map_err(|flaw| explain(flaw, &fetcher))?;
        self.counts.bytes_read = fetcher.bytes_read;
        match batch {
            Some(_) => self.fetcher = Some(fetcher),
            None => fetcher.file.check_unchanged()?,
        }
        Ok(batch)
    }

    pub(crate) fn counts(&self) -> ReadCounts {
        self.counts
    }

    fn read_batch(&mut self, fetcher: &mut Fetcher) -> Result<Option<Batch>> {
        let (layout, open) = (&*self.layout, &mut self.open);
        while open.rows.is_empty() {
            *open = OpenGroup::default();
            let Some(index) = self.groups.next() else { return Ok(None) };
            *open = layout.open_group(index, fetcher)?;
        }
        let wanted = &mut open.rows[0];
        let rows = wanted.start..wanted.end.min(wanted.start + open.batch_rows);
        wanted.start = rows.end;
        open.rows.pop_front_if(|rows| rows.is_empty());

        let place = |column: &str, fetcher: &Fetcher| format!("column `{column}` of {}", fetcher.file.listed.name);
        let mut leaves = Vec::with_capacity(open.readers.len());
        for (reader, &leaf) in open.readers.iter_mut().zip(&layout.leaves) {
            let leaf = &layout.footer.schema.leaves[leaf];
            let values =
                reader.read(leaf, rows.clone(), fetcher).map_err(|flaw| flaw.at(&place(&leaf.path[0], fetcher)))?;
            leaves.push((&*reader, values));
        }
        let (count, leaves) = ((rows.end - rows.start) as usize, &mut leaves.as_slice());
        let column = |Output { column, source, node, extras }: &Output| {
            let mut build = |node: &Node| assemble(node, leaves).map_err(|flaw| flaw.at(&place(&column.name, fetcher)));
            let stored: ArrayRef = match node {
                Some(node) => structure(vec![(&node.name, build(node)?)], None)?,
                None => Arc::new(NullArray::new(count)),
            };
            let converted = if self.plan.request.naming == Naming::Table {
                let extras =
                    extras.iter().map(|(extra, node)| Ok((extra, build(node)?))).collect::<Result<Vec<_>>>()?;
                table::restore(&stored, source, &column.ty, &extras)
            } else {
                import(&stored, source, &column.ty, &mut import_scalar)
            };
            Ok(converted.map_err(|misfit| {
                misfit.in_input(&fetcher.file.listed.name, &column.name, open.rows_before + rows.start)
            })?)
        };
        Ok(Some(Batch { columns: layout.outputs.iter().map(column).collect::<Result<_>>()?, rows: count }))
    }
}
