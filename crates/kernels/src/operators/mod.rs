//! The IR's operators that evaluate all of their operands.

mod arithmetic;
mod cast;
mod compare;

pub(crate) use arithmetic::{arithmetic, bit_not, negate};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_buffer::OffsetBuffer;
pub(crate) use cast::{cast, cast_is_free};
pub(crate) use compare::{Members, compare};
use towada_ir::{Expr, Kind, Op, Type};

use crate::column::booleans;
use crate::datum::{Datum, interleave};
use crate::fault::{Result, check_items};
use crate::layout::arrow_type;
use crate::list::Lists;

/// Whether the operator itself cannot fail and takes about a nanosecond a row. Its operands must be so already.
pub(crate) fn is_cheap(expr: &Expr) -> bool {
    match expr.op {
        Op::MakeArray | Op::MakeStruct | Op::Case | Op::Coalesce => false,
        Op::Arithmetic(..) | Op::Negate(_) | Op::Cast(_) => {
            // The operands stand in by their types, so that a deep tree is not walked again at every level.
            let shallow = |arg: &Expr| match arg.op {
                Op::Literal(_) => arg.clone(),
                _ => Expr::column(0, arg.ty.clone(), arg.span),
            };
            let args = expr.args.iter().map(shallow).collect();
            expr.ty.kind != Kind::Decimal && !Expr::new(expr.op.clone(), args, expr.ty.clone(), expr.span).can_throw()
        }
        _ => true,
    }
}

pub(crate) fn make_array(items: &[Datum], item: &Type, rows: usize) -> Result<Lists> {
    check_items(items.len() * rows)?;
    let offsets = OffsetBuffer::from_repeated_length(items.len(), rows);
    if items.is_empty() {
        return Ok(Lists::dense(offsets, new_empty_array(&arrow_type(item))));
    }
    let row = |row| items.iter().enumerate().map(move |(index, item)| (index, item.spread.index(row)));
    let sources: Vec<_> = (0..rows).flat_map(row).collect();
    Ok(Lists::dense(offsets, interleave(items.iter().map(|item| &item.array), &sources)?))
}

pub(crate) fn field(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let values = structs.as_struct().column(index);
    match structs.nulls() {
        Some(nulls) => Ok(arrow_select::nullif::nullif(values, booleans(!nulls.inner(), None).as_boolean())?),
        None => Ok(values.clone()),
    }
}
