//! A value for each row of a batch, which is a full column only when it has to be.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};

use crate::fault::Result;
use crate::layout::list_array;
use crate::list::Lists;

/// Row numbers.
pub(crate) type Picks = ScalarBuffer<u32>;

#[derive(Clone)]
pub(crate) struct Datum {
    pub(crate) array: ArrayRef,
    pub(crate) spread: Spread,
}

/// Which of the array's rows stands for each of the batch's.
#[derive(Clone)]
pub(crate) enum Spread {
    Each,
    One,
    /// Only for lists, so that a lambda that captures one does not copy it for every item.
    Picked(Picks),
}

impl Spread {
    #[inline]
    pub(crate) fn index(&self, row: usize) -> usize {
        match self {
            Spread::Each => row,
            Spread::One => 0,
            Spread::Picked(picks) => picks[row] as usize,
        }
    }
}

impl From<ArrayRef> for Datum {
    fn from(array: ArrayRef) -> Self {
        Self { array, spread: Spread::Each }
    }
}

impl Datum {
    pub(crate) fn scalar(array: ArrayRef) -> Self {
        Self { array, spread: Spread::One }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.spread, Spread::One)
    }

    /// What to `&` a row number with to index the array, which must not be a list.
    pub(crate) fn mask(&self) -> usize {
        if self.is_scalar() { 0 } else { usize::MAX }
    }

    /// Another array with the same rows.
    pub(crate) fn with(&self, array: ArrayRef) -> Self {
        Self { array, spread: self.spread.clone() }
    }

    /// Which of the batch's rows are null, if any is.
    pub(crate) fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        let nulls = self.array.nulls().filter(|nulls| nulls.null_count() > 0)?;
        let nulls = match &self.spread {
            Spread::Each => nulls.clone(),
            Spread::One => NullBuffer::new_null(rows),
            Spread::Picked(picks) => {
                BooleanBuffer::collect_bool(rows, |row| nulls.is_valid(picks[row] as usize)).into()
            }
        };
        (nulls.null_count() > 0).then_some(nulls)
    }

    /// Which of the batch's rows are not null.
    pub(crate) fn validity(&self, rows: usize) -> BooleanBuffer {
        self.nulls(rows).map_or_else(|| BooleanBuffer::new_set(rows), NullBuffer::into_inner)
    }

    /// The bits of a `bool`, whatever lies under its nulls.
    pub(crate) fn bits(&self, rows: usize) -> BooleanBuffer {
        let bits = self.array.as_boolean().values();
        if self.is_scalar() { filled(bits.value(0), rows) } else { bits.clone() }
    }

    /// Where a `bool` is true.
    pub(crate) fn truth(&self, rows: usize) -> BooleanBuffer {
        let bits = self.bits(rows);
        self.nulls(rows).map_or_else(|| bits.clone(), |nulls| &bits & nulls.inner())
    }

    pub(crate) fn select(&self, picks: &Picks) -> Result<Self> {
        let picked = |picks| Self { array: self.array.clone(), spread: Spread::Picked(picks) };
        Ok(match &self.spread {
            Spread::One => self.clone(),
            Spread::Picked(earlier) => picked(picks.iter().map(|&row| earlier[row as usize]).collect()),
            Spread::Each if self.array.as_list_opt::<i32>().is_some() => picked(picks.clone()),
            Spread::Each => take(&self.array, picks)?.into(),
        })
    }

    pub(crate) fn column(&self, rows: usize) -> Result<ArrayRef> {
        match &self.spread {
            Spread::Picked(picks) => take(&self.array, picks),
            Spread::One if rows != 1 => take(&self.array, &vec![0; rows].into()),
            _ => Ok(self.array.clone()),
        }
    }
}

pub(crate) fn filled(bit: bool, rows: usize) -> BooleanBuffer {
    if bit { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}

/// The positions of the set bits.
pub(crate) fn picks_of(bits: &BooleanBuffer) -> Picks {
    let mut picks = Vec::with_capacity(bits.count_set_bits());
    picks.extend(bits.set_indices_u32());
    picks.into()
}

pub(crate) fn take(array: &ArrayRef, picks: &Picks) -> Result<ArrayRef> {
    if array.as_list_opt::<i32>().is_some() {
        let lists = Datum { array: array.clone(), spread: Spread::Picked(picks.clone()) };
        let (offsets, items) = Lists::new(&lists, picks.len())?.compact()?.into_parts();
        return Ok(list_array(offsets, items, lists.nulls(picks.len())));
    }
    Ok(arrow_select::take::take(array, &UInt32Array::new(picks.clone(), None), None)?)
}

/// Puts together parts that each hold some of the rows. A later part overrides an earlier one.
pub(crate) fn merge(parts: &[(Picks, Datum)], rows: usize) -> Result<ArrayRef> {
    let mut sources = vec![(0, 0); rows];
    for (part, (picks, datum)) in parts.iter().enumerate() {
        for (index, &row) in picks.iter().enumerate() {
            sources[row as usize] = (part, datum.spread.index(index));
        }
    }
    interleave(parts.iter().map(|part| &part.1.array), &sources)
}

/// Each source is an array's position and a row of it.
pub(crate) fn interleave<'a>(
    arrays: impl IntoIterator<Item = &'a ArrayRef>,
    sources: &[(usize, usize)],
) -> Result<ArrayRef> {
    let arrays: Vec<&dyn Array> = arrays.into_iter().map(AsRef::as_ref).collect();
    Ok(arrow_select::interleave::interleave(&arrays, sources)?)
}
