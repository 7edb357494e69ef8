//! From the IR's layouts to ordinary Arrow.
//!
//! The result is tidy: offsets start at zero and cover the items, a null list has none, and where a struct is null so
//! are its fields.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Int64Type, TimestampMicrosecondType, TimestampMillisecondType, UInt16Type,
};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, PrimitiveArray, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use towada_ir::{ColumnOptions, Kind, TimeUnit, Type};
use towada_values::{DateTime, Decimal, Guid, GuidFormat, Rounding, TimeSpan};

use super::import::{Leaves, in_row_of, items_of, with_nulls};
use super::scalars::{each, primitives};
use super::{Misfit, TENS};

/// The ordinary type of a column whose scalars have the types that `scalar` gives.
pub(crate) fn ordinary_type(ty: &Type, scalar: &dyn Fn(&Kind) -> DataType) -> DataType {
    let field = |name: &str, ty: &Type| Field::new(name, ordinary_type(ty, scalar), ty.nullable);
    match &ty.kind {
        Kind::Array(item) => DataType::List(field("element", item).into()),
        Kind::Map(key, value) => {
            let entry = vec![field("key", key).with_nullable(false), field("value", value)];
            DataType::Map(Field::new_struct("key_value", entry, false).into(), false)
        }
        Kind::Struct(fields) => DataType::Struct(fields.iter().map(|column| field(&column.name, &column.ty)).collect()),
        kind => scalar(kind),
    }
}

/// The type that [`export_scalar`] gives. A GUID stays sixteen bytes, and a `TimeSpan` its ticks.
pub(crate) fn ordinary_scalar(kind: &Kind, options: &ColumnOptions) -> DataType {
    match (kind, options.time_unit) {
        (Kind::Decimal, _) => DataType::Decimal128(options.precision, options.scale as i8),
        (Kind::Char, _) => DataType::Utf8View,
        (Kind::DateTime, TimeUnit::Days) => DataType::Date32,
        (Kind::DateTime, TimeUnit::Milliseconds) => DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, None),
        (Kind::DateTime, TimeUnit::Microseconds) => DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, None),
        _ => towada_kernels::arrow_type(&Type::optional(kind.clone())),
    }
}

/// Converts a column to `target`, its [`ordinary_type`].
pub(crate) fn export(array: &ArrayRef, ty: &Type, target: &DataType, leaves: &mut Leaves) -> Result<ArrayRef, Misfit> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
    let invalid = |_| Misfit::new(0, "it holds a null where its type has none");
    Ok(match (&ty.kind, target) {
        (Kind::Struct(columns), DataType::Struct(fields)) => {
            let parts = array.as_struct().columns().iter().zip(columns.iter().zip(fields));
            let parts = parts.map(|(part, (column, field))| {
                export(&with_nulls(part, nulls.as_ref()), &column.ty, field.data_type(), leaves)
            });
            let parts = parts.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, array.len()).map_err(invalid)?)
        }
        (_, DataType::List(field) | DataType::Map(field, _)) => {
            let (offsets, items) = items_of(array);
            let is_map = matches!(ty.kind, Kind::Map(..));
            if is_map && items.as_struct().column(0).null_count() > 0 {
                return Err(Misfit::new(0, "a map has a null key"));
            }
            let element = ty.element().expect("only arrays and maps have items");
            let items = export(&items, &element, field.data_type(), leaves).map_err(in_row_of(&offsets))?;
            match is_map {
                true => Arc::new(
                    MapArray::try_new(field.clone(), offsets, items.as_struct().clone(), nulls, false)
                        .map_err(invalid)?,
                ),
                false => Arc::new(ListArray::try_new(field.clone(), offsets, items, nulls).map_err(invalid)?),
            }
        }
        (kind, _) => leaves(array, kind)?,
    })
}

/// Times are truncated to their unit, and decimals rounded to their scale, halves away from zero.
pub(crate) fn export_scalar(array: &ArrayRef, kind: &Kind, options: &ColumnOptions) -> Result<ArrayRef, Misfit> {
    fn times<const UNIT: i64>(array: &ArrayRef) -> impl Iterator<Item = i64> {
        let count = |&bits: &i64| (DateTime(bits).ticks() as u64 / UNIT as u64) as i64 - DateTime::UNIX_EPOCH.0 / UNIT;
        array.as_primitive::<Int64Type>().values().iter().map(count)
    }
    let nulls = array.nulls();
    Ok(match (kind, options.time_unit) {
        (Kind::DateTime, TimeUnit::Days) => {
            primitives::<Date32Type>(times::<{ TimeSpan::DAY }>(array).map(|days| days as i32).collect(), nulls)
        }
        (Kind::DateTime, TimeUnit::Milliseconds) => {
            primitives::<TimestampMillisecondType>(times::<{ TimeSpan::MILLISECOND }>(array).collect(), nulls)
        }
        (Kind::DateTime, TimeUnit::Microseconds) => {
            primitives::<TimestampMicrosecondType>(times::<10>(array).collect(), nulls)
        }
        (Kind::Decimal, _) => decimals(array, options)?,
        (Kind::Char, _) => {
            let units = array.as_primitive::<UInt16Type>().values();
            let letter = |unit: u16| char::from_u32(unit.into()).map_or(('\0', false), |letter| (letter, true));
            let letters = each(units, nulls, letter)
                .map_err(|row| Misfit::new(row, format!("U+{:04X} is half of a character", units[row])))?;
            spell(&letters, nulls, |letter, out| out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()))
        }
        _ => array.clone(),
    })
}

fn decimals(array: &ArrayRef, options: &ColumnOptions) -> Result<ArrayRef, Misfit> {
    let (precision, scale) = (usize::from(options.precision), u32::from(options.scale));
    let convert = |bytes: [u8; 16]| {
        let value = Decimal::from_bytes(bytes);
        let value = if value.scale() > scale { value.round(scale, Rounding::AwayFromZero) } else { value };
        let zeros = (scale - value.scale()) as usize;
        let digits = value.mantissa().wrapping_mul(TENS[zeros]) as i128;
        (if value.is_negative() { digits.wrapping_neg() } else { digits }, value.mantissa() < TENS[precision - zeros])
    };
    let values = array.as_fixed_size_binary().value_data().as_chunks::<16>().0;
    let digits = each(&values[..array.len()], array.nulls(), convert).map_err(|row| {
        let mut text = Vec::new();
        towada_values::write_decimal(Decimal::from_bytes(values[row]), &mut text);
        let problem =
            format!("{} does not fit precision {precision} with scale {scale}", String::from_utf8_lossy(&text));
        Misfit::new(row, problem).help("give the column a larger precision or a smaller scale in `columnOptions`")
    })?;
    let digits = PrimitiveArray::<Decimal128Type>::new(digits.into(), array.nulls().cloned());
    Ok(Arc::new(digits.with_data_type(ordinary_scalar(&Kind::Decimal, options))))
}

/// GUIDs as text, in lower case with hyphens, which sorts as they do.
pub(crate) fn spell_guids(array: &ArrayRef) -> ArrayRef {
    let guids = &array.as_fixed_size_binary().value_data().as_chunks::<16>().0[..array.len()];
    spell(guids, array.nulls(), |&bytes, out| Guid(bytes).write(GuidFormat::default(), out))
}

fn spell<T>(values: &[T], nulls: Option<&NullBuffer>, write: impl Fn(&T, &mut Vec<u8>)) -> ArrayRef {
    let (mut strings, mut text) = (StringViewBuilder::with_capacity(values.len()), Vec::new());
    for (row, value) in values.iter().enumerate() {
        text.clear();
        write(value, &mut text);
        let text = simdutf8::basic::from_utf8(&text).expect("only text is written");
        strings.append_option(nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(text));
    }
    Arc::new(strings.finish())
}
