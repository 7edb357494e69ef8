//! Reading ORC: the stripes that start in a range, the columns that are wanted, and the row groups that may matter.

mod column;
mod describe;
mod input;
mod layout;
mod runs;
mod statistics;
mod strings;
mod stripe;
mod tail;
mod time;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use towada_ir::Result;

use self::column::Column;
pub(crate) use self::describe::describe;
use self::input::Counted;
use self::layout::{Layout, Selection};
use self::stripe::Streams;
use super::Decoded;
use super::proto::StreamKind;
use crate::columnar::{BATCH_ROWS, FooterCache, Request, import, import_scalar};
use crate::{Batch, InputFile, ReadCounts};

pub(crate) struct OrcPlan {
    pub(crate) request: Request,
    layouts: FooterCache<Layout>,
}

pub(crate) struct OrcReader {
    plan: Arc<OrcPlan>,
    layout: Arc<Layout>,
    /// Nothing if the range has no stripe to read and another read the footer.
    counted: Option<Arc<Counted>>,
    stripes: Range<usize>,
    current: Option<Rows>,
    is_skipped: bool,
}

/// What is left of a stripe.
struct Rows {
    root: Column,
    selection: Selection,
    /// The row that the columns will give next.
    next: u64,
    batch_rows: u64,
    /// In the stripes before this one.
    rows_before: u64,
}

impl OrcPlan {
    pub(crate) fn new(request: Request) -> Result<Self> {
        Ok(Self { request, layouts: FooterCache::default() })
    }

    pub(crate) fn open(self: &Arc<Self>, file: &InputFile, range: Range<u64>) -> Result<OrcReader> {
        let mut counted = None;
        let layout = self.layouts.get(file, || {
            let counted = counted.insert(Counted::open(file)?);
            Layout::read(counted, &self.request).map_err(|fault| counted.explain(fault))
        })?;
        let first_from = |offset| layout.tail.footer.stripes.partition_point(|stripe| stripe.offset < offset);
        let stripes = first_from(range.start)..first_from(range.end.max(range.start));
        if counted.is_none() && layout.kept[stripes.clone()].contains(&true) {
            counted = Some(Counted::open(file)?);
        }
        let is_skipped = range.start == 0 && !layout.kept.is_empty() && !layout.kept.contains(&true);
        Ok(OrcReader { plan: self.clone(), layout, counted, stripes, current: None, is_skipped })
    }
}

impl OrcReader {
    pub(crate) fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(counted) = self.counted.clone() else { return Ok(None) };
        let batch = self.decode(&counted).map_err(|fault| counted.explain(fault))?;
        if batch.is_none() {
            counted.file.check_unchanged()?;
        }
        Ok(batch)
    }

    pub(crate) fn counts(&self) -> ReadCounts {
        let bytes_read = self.counted.as_ref().map_or(0, |counted| counted.bytes_read.load(Ordering::Relaxed));
        ReadCounts { bytes_read, files_skipped: self.is_skipped.into(), ..ReadCounts::default() }
    }

    fn decode(&mut self, counted: &Arc<Counted>) -> Decoded<Option<Batch>> {
        let (request, layout) = (&self.plan.request, &self.layout);
        loop {
            if let Some(current) = &mut self.current
                && let Some(run) = current.selection.rows.last_mut()
            {
                let (start, rows) = (run.start, current.batch_rows.min(run.end - run.start));
                run.start += rows;
                current.selection.rows.pop_if(|run| run.is_empty());
                if start != std::mem::replace(&mut current.next, start + rows) {
                    let (group, indexes) =
                        (start / u64::from(layout.tail.footer.group_rows), &current.selection.indexes);
                    let positions =
                        |column| indexes.get(&column).map_or(&[][..], |index| &index.groups[group as usize].positions);
                    current.root.seek(&positions)?;
                }
                let stored = current.root.read(rows as usize, None)?;
                let column = |&field: &usize| {
                    let (source, field) =
                        (layout.sources[field].as_ref().expect("it is wanted"), &request.fields[field]);
                    import(&stored, source, &field.ty, &mut import_scalar).map_err(|misfit| {
                        misfit.in_input(&counted.file.listed.name, &field.name, current.rows_before + start)
                    })
                };
                let columns = request.wanted.iter().map(column).collect::<Result<_>>()?;
                return Ok(Some(Batch { columns, rows: rows as usize }));
            }
            self.current = None;
            let Some(stripe) = self.stripes.find(|&stripe| layout.kept[stripe]) else { return Ok(None) };
            self.current = Rows::open(stripe, layout, request, counted)?;
        }
    }
}

impl Rows {
    /// Gives nothing if no row of the stripe matters.
    fn open(index: usize, layout: &Layout, request: &Request, counted: &Arc<Counted>) -> Decoded<Option<Self>> {
        /// Wide rows come in batches of about this many bytes.
        const BATCH_BYTES: u64 = 8 << 20;

        let (footer, stripe) = (&layout.tail.footer, &layout.tail.footer.stripes[index]);
        if stripe.rows == 0 {
            return Ok(None);
        }
        let is_needed = |column: usize| layout.needed.get(column) == Some(&true);
        let is_used = |column| is_needed(column) || layout.is_tested(column);
        let mut streams = Streams::read(stripe, layout.tail.store(counted), is_used)?;
        let selection = layout.select(request, stripe.rows, &mut streams)?;
        if selection.rows.is_empty() {
            return Ok(None);
        }
        let is_data =
            |column, kind| is_needed(column) && !matches!(kind, StreamKind::RowIndex | StreamKind::BloomFilter);
        streams.expect(is_data)?;
        let row_bytes = streams.places(is_data).map(|place| place.end - place.start).sum::<u64>() / stripe.rows;
        Ok(Some(Self {
            root: Column::open(0, footer, &layout.needed, &streams)?,
            selection,
            next: 0,
            batch_rows: (BATCH_BYTES / row_bytes.max(layout.row_bytes).max(1)).clamp(1, BATCH_ROWS as u64),
            rows_before: footer.stripes[..index].iter().map(|stripe| stripe.rows).sum(),
        }))
    }
}
