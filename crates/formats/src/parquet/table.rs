//! What makes a table's file more than Parquet. `docs/columnar.md` defines the format.
//!
//! Each column is stored in a type that Delta readers take. What that type loses goes in extra columns of numbers,
//! which are zero where nothing was lost, and which a file has only if some number is not.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type, TimestampMicrosecondType, UInt16Type, UInt64Type};
use arrow_array::{Array, ArrayRef, Decimal128Array, Int64Array, ListArray, UInt16Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, TimeUnit};
use serde_json::json;
use towada_ir::{Column, ColumnOptions, Diagnostic, Kind, Result, Type, Value};
use towada_values::{DateTime, Decimal};

use crate::columnar::{self, Misfit, Source, TENS, export, export_scalar, import, import_scalar, ordinary_scalar};

pub(super) const VERSION_KEY: &str = "towada.table.version";
pub(super) const VERSION: u32 = 1;

/// The scale of a visible decimal. With 29 digits before the point, it makes the 38 that readers allow.
const SCALE: usize = 9;
const TICKS_MASK: i64 = (1 << 62) - 1;

pub(super) fn check_version(properties: &[(String, String)], file: &str) -> Result<()> {
    let version = properties.iter().find(|(key, _)| key == VERSION_KEY).and_then(|(_, value)| value.parse().ok());
    match version {
        Some(..=VERSION) => Ok(()),
        Some(newer) => {
            let message =
                format!("{file} has table format version {newer}, which is newer than this towada's {VERSION}");
            Err(Diagnostic::error(message).help("upgrade towada"))
        }
        None => Err(Diagnostic::error(format!("{file} is not the file of a table: it has no format version"))),
    }
}

/// The type that a Delta schema gives a table's column.
pub fn delta_type(ty: &Type) -> serde_json::Value {
    let name = match &ty.kind {
        Kind::Bool => "boolean",
        Kind::I8 => "byte",
        Kind::U8 | Kind::I16 => "short",
        Kind::U16 | Kind::I32 => "integer",
        Kind::U32 | Kind::I64 | Kind::TimeSpan => "long",
        Kind::U64 => "decimal(20,0)",
        Kind::F32 => "float",
        Kind::F64 => "double",
        Kind::Decimal => "decimal(38,9)",
        Kind::Char | Kind::String | Kind::Guid => "string",
        Kind::Bytes => "binary",
        Kind::DateTime => "timestamp",
        Kind::Array(item) => {
            return json!({"type": "array", "elementType": delta_type(item), "containsNull": item.nullable});
        }
        Kind::Map(key, value) => {
            return json!({"type": "map", "keyType": delta_type(key), "valueType": delta_type(value), "valueContainsNull": value.nullable});
        }
        Kind::Struct(fields) => {
            let field = |field: &Column| json!({"name": field.name, "type": delta_type(&field.ty), "nullable": field.ty.nullable, "metadata": {}});
            return json!({"type": "struct", "fields": fields.iter().map(field).collect::<Vec<_>>()});
        }
    };
    name.into()
}

pub(super) fn visible_scalar(kind: &Kind) -> DataType {
    match kind {
        Kind::U8 => DataType::Int16,
        Kind::U16 => DataType::Int32,
        Kind::U32 => DataType::Int64,
        Kind::U64 => DataType::Decimal128(20, 0),
        Kind::Decimal => DataType::Decimal128(38, SCALE as i8),
        Kind::Guid => DataType::Utf8View,
        Kind::DateTime => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        _ => ordinary_scalar(kind, &ColumnOptions::default()),
    }
}

/// Something that a visible value leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    /// A time's ticks past its microsecond, plus ten times its `Kind`.
    Ticks,
    /// One more than a decimal's scale, negated if it has a sign that its visible zero lacks.
    Scale,
    /// A decimal's digits after the ninth place, as an unsigned number.
    Digits,
    /// Half of a surrogate pair, which shows as U+FFFD.
    Unit,
}

/// A column that holds one loss of one leaf of another.
pub(super) struct Extra {
    pub name: String,
    pub loss: Loss,
    /// Counted within its column.
    leaf: usize,
    /// The leaf is in an array or map, so each row has a list of numbers.
    is_list: bool,
}

impl Extra {
    pub(super) fn field(&self) -> Field {
        let number = |name: &str| Field::new(name, DataType::Int64, false);
        if self.is_list { Field::new_list(&self.name, number("element"), false) } else { number(&self.name) }
    }
}

/// Every extra column that a column may have.
pub(super) fn extras(column: &Column) -> Vec<Extra> {
    fn walk(ty: &Type, is_list: bool, leaves: &mut Vec<(Kind, bool)>) {
        match (&ty.kind, ty.element()) {
            (_, Some(element)) => walk(&element, true, leaves),
            (Kind::Struct(fields), _) => fields.iter().for_each(|field| walk(&field.ty, is_list, leaves)),
            (kind, _) => leaves.push((kind.clone(), is_list)),
        }
    }
    let (mut leaves, mut extras) = (Vec::new(), Vec::new());
    walk(&column.ty, false, &mut leaves);
    for (leaf, (kind, is_list)) in leaves.into_iter().enumerate() {
        let losses: &[_] = match kind {
            Kind::DateTime => &[(Loss::Ticks, "ticks")],
            Kind::Decimal => &[(Loss::Scale, "scale"), (Loss::Digits, "digits")],
            Kind::Char => &[(Loss::Unit, "unit")],
            _ => &[],
        };
        let number = if column.ty.kind.is_nested() { format!("${leaf}") } else { String::new() };
        let extra = |&(loss, word): &(Loss, &str)| Extra {
            name: format!("{}{number}${word}", column.name),
            loss,
            leaf,
            is_list,
        };
        extras.extend(losses.iter().map(extra));
    }
    extras
}

/// A column as its visible form, which is `target`, and then each of its [`extras`].
pub(super) fn split(array: &ArrayRef, ty: &Type, target: &DataType, extras: &[Extra]) -> Result<Vec<ArrayRef>, Misfit> {
    let mut lost = Vec::new();
    let visible = export(array, ty, target, &mut |leaf, kind| split_scalar(leaf, kind, &mut lost))?;
    let mut offsets = Vec::new();
    if extras.iter().any(|extra| extra.is_list) {
        leaf_offsets(&visible, &(0..=array.len() as i32).collect::<Vec<_>>(), &mut offsets);
    }
    let extra = |(extra, numbers): (&Extra, Vec<i64>)| -> ArrayRef {
        let numbers = Arc::new(Int64Array::from(numbers));
        match extra.field().data_type() {
            DataType::List(item) => Arc::new(ListArray::new(item.clone(), offsets[extra.leaf].clone(), numbers, None)),
            _ => numbers,
        }
    };
    Ok(std::iter::once(visible).chain(extras.iter().zip(lost).map(extra)).collect())
}

/// For each leaf, where each row's values start.
fn leaf_offsets(array: &dyn Array, starts: &[i32], all: &mut Vec<OffsetBuffer<i32>>) {
    let through = |offsets: &[i32]| starts.iter().map(|&start| offsets[start as usize]).collect::<Vec<_>>();
    match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns().iter().for_each(|field| leaf_offsets(field, starts, all)),
        DataType::List(_) => {
            leaf_offsets(array.as_list::<i32>().values(), &through(array.as_list::<i32>().offsets()), all)
        }
        DataType::Map(..) => leaf_offsets(array.as_map().entries(), &through(array.as_map().offsets()), all),
        _ => all.push(OffsetBuffer::new(starts.to_vec().into())),
    }
}

fn split_scalar(array: &ArrayRef, kind: &Kind, lost: &mut Vec<Vec<i64>>) -> Result<ArrayRef, Misfit> {
    let nulls = array.nulls().cloned();
    let mut lose = |mut numbers: Vec<i64>| {
        array.nulls().inspect(|nulls| (!nulls.inner()).set_indices().for_each(|row| numbers[row] = 0));
        lost.push(numbers);
    };
    let decimals = |digits: Vec<i128>| {
        Arc::new(Decimal128Array::new(digits.into(), nulls.clone()).with_data_type(visible_scalar(kind)))
    };
    Ok(match kind {
        Kind::U8 => import_scalar(array, &Kind::I16)?,
        Kind::U16 => import_scalar(array, &Kind::I32)?,
        Kind::U32 => import_scalar(array, &Kind::I64)?,
        Kind::U64 => decimals(array.as_primitive::<UInt64Type>().values().iter().map(|&value| value.into()).collect()),
        Kind::Guid => columnar::spell_guids(array),
        Kind::DateTime => {
            let rest = |&bits: &i64| ((bits & TICKS_MASK) as u64 % 10 + 10 * (bits as u64 >> 62)) as i64;
            lose(array.as_primitive::<Int64Type>().values().iter().map(rest).collect());
            let micros = export_scalar(array, kind, &ColumnOptions::default())?;
            Arc::new(micros.as_primitive::<TimestampMicrosecondType>().clone().with_timezone("UTC"))
        }
        Kind::Char => {
            let units = array.as_primitive::<UInt16Type>().values();
            let is_half = |unit: u16| char::from_u32(unit.into()).is_none();
            lose(units.iter().map(|&unit| if is_half(unit) { unit.into() } else { 0 }).collect());
            let shown = units.iter().map(|&unit| if is_half(unit) { 0xFFFD } else { unit }).collect();
            export_scalar(&(Arc::new(UInt16Array::new(shown, nulls.clone())) as _), kind, &ColumnOptions::default())?
        }
        Kind::Decimal => {
            let values = &array.as_fixed_size_binary().value_data().as_chunks::<16>().0[..array.len()];
            let (mut scales, mut rests) = (vec![0; values.len()], vec![0; values.len()]);
            let visible = |((&bytes, own_scale), rest): ((&[u8; 16], &mut i64), &mut i64)| {
                let value = Decimal::from_bytes(bytes);
                let (scale, has_sign) = (value.scale() as usize, bytes[3] >= 128);
                let mut digits = value.mantissa() * TENS[SCALE.saturating_sub(scale)];
                if scale > SCALE {
                    (digits, *rest) = (digits / TENS[scale - SCALE], (digits % TENS[scale - SCALE]) as i64);
                }
                *own_scale = if has_sign && digits == 0 { -1 - scale as i64 } else { 1 + scale as i64 };
                if has_sign { -(digits as i128) } else { digits as i128 }
            };
            let digits = values.iter().zip(&mut scales).zip(&mut rests).map(visible).collect();
            lose(scales);
            lose(rests);
            decimals(digits)
        }
        _ => array.clone(),
    })
}

/// The inverse of [`split`], given the extra columns that the file has.
pub(super) fn restore(
    stored: &ArrayRef,
    source: &Source,
    ty: &Type,
    extras: &[(&Extra, ArrayRef)],
) -> Result<ArrayRef, Misfit> {
    let mut next_leaf = 0;
    import(stored, source, ty, &mut |visible, kind| {
        let leaf = next_leaf;
        next_leaf += 1;
        let lost = |loss: Loss| {
            let Some((_, extra)) = extras.iter().find(|(extra, _)| extra.leaf == leaf && extra.loss == loss) else {
                return Ok(None);
            };
            let numbers = extra.as_list_opt::<i32>().map_or(extra, ListArray::values).as_primitive_opt::<Int64Type>();
            let numbers = numbers.filter(|numbers| numbers.len() == visible.len());
            numbers
                .map(|numbers| Some(&numbers.values()[..]))
                .ok_or_else(|| Misfit::new(0, "its extra column is corrupt"))
        };
        restore_scalar(visible, kind, &lost)
    })
}

/// For each power of ten up to [`SCALE`], the number by which a multiple of its power of five is multiplied to divide it.
const FIFTHS: [u128; SCALE + 1] = {
    let (mut inverses, mut index) = ([1u128; SCALE + 1], 1);
    while index <= SCALE {
        inverses[index] = inverses[index - 1].wrapping_mul(u128::MAX / 5 * 4 + 1);
        index += 1;
    }
    inverses
};

fn restore_scalar<'a>(
    visible: &ArrayRef,
    kind: &Kind,
    lost: &dyn Fn(Loss) -> Result<Option<&'a [i64]>, Misfit>,
) -> Result<ArrayRef, Misfit> {
    let nulls = visible.nulls();
    match (kind, visible.as_primitive_opt::<Decimal128Type>()) {
        (Kind::Decimal, Some(shown)) if let Some(scales) = lost(Loss::Scale)? => {
            let rests = lost(Loss::Digits)?;
            let exact = |(row, (&shown, &scale)): (usize, (&i128, &i64))| {
                let (has_sign, digits) = (shown < 0 || scale < 0, shown.unsigned_abs());
                let scale = (scale.unsigned_abs() as usize).clamp(1, 29) - 1;
                let mantissa = match SCALE.checked_sub(scale) {
                    Some(zeros) => (digits >> zeros).wrapping_mul(FIFTHS[zeros]),
                    None => digits
                        .wrapping_mul(TENS[scale - SCALE])
                        .wrapping_add(rests.map_or(0, |rests| rests[row] as u64).into()),
                };
                Decimal::new(has_sign, mantissa, scale as u32).map(|value| u128::from_le_bytes(value.to_bytes()))
            };
            let mut wrong = None;
            let or_note = |entry: (usize, _)| exact(entry).unwrap_or_else(|| (0, wrong.get_or_insert(entry.0)).0);
            let values = shown.values().iter().zip(scales).enumerate().map(or_note).collect();
            wrong.map_or_else(
                || Ok(columnar::sixteens(values, nulls)),
                |row| Err(Misfit::new(row, "its decimal is corrupt")),
            )
        }
        (Kind::DateTime, _) if let Some(rests) = lost(Loss::Ticks)? => {
            let exact =
                |(&ticks, &rest): (&i64, &i64)| (ticks + i64::from(rest as u8 % 10)) | i64::from(rest as u8 / 10) << 62;
            let shown = import_scalar(visible, kind)?;
            let times = shown.as_primitive::<Int64Type>().values().iter().zip(rests).map(exact).collect();
            Ok(Arc::new(Int64Array::new(times, nulls.cloned())))
        }
        (Kind::Char, _) if let Some(halves) = lost(Loss::Unit)? => {
            let exact = |(&unit, &half): (&u16, &i64)| if half == 0 { unit } else { half as u16 };
            let shown = import_scalar(visible, kind)?;
            let units = shown.as_primitive::<UInt16Type>().values().iter().zip(halves).map(exact).collect();
            Ok(Arc::new(UInt16Array::new(units, nulls.cloned())))
        }
        _ => import_scalar(visible, kind),
    }
}

/// A bound on exact values, from one on visible values that have these losses.
pub(super) fn bound(stored: &ArrayRef, kind: &Kind, losses: &[Loss], upward: bool) -> Option<Value> {
    match (kind, stored.as_primitive_opt::<Decimal128Type>()) {
        (Kind::Char, _) if losses.contains(&Loss::Unit) => None,
        (Kind::Guid, _) => columnar::bound_of(&import_scalar(stored, kind).ok()?, kind),
        (Kind::DateTime, _) if upward && losses.contains(&Loss::Ticks) => {
            Some(Value::Int(DateTime::MAX.0.min(columnar::bound_of(stored, kind)?.as_i64()? + 9)))
        }
        (Kind::Decimal, Some(shown)) if losses.contains(&Loss::Digits) => {
            let widened = shown.unary::<_, Decimal128Type>(|digits| digits.saturating_add(if upward { 1 } else { -1 }));
            columnar::bound_of(&(Arc::new(widened.with_data_type(shown.data_type().clone())) as _), kind)
        }
        _ => columnar::bound_of(stored, kind),
    }
}
