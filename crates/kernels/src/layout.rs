//! How each IR type lies in Arrow, and the way between constants and arrays.
//!
//! Every nested field is nullable and named by its position, so types that differ only in names or in nullability
//! share one Arrow type and convert for free.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, ListArray,
    PrimitiveArray, StringViewArray, StructArray,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use towada_ir::{Kind, Type, Value};

pub fn arrow_type(ty: &Type) -> DataType {
    match &ty.kind {
        Kind::Bool => DataType::Boolean,
        Kind::I8 => DataType::Int8,
        Kind::U8 => DataType::UInt8,
        Kind::I16 => DataType::Int16,
        Kind::U16 | Kind::Char => DataType::UInt16,
        Kind::I32 => DataType::Int32,
        Kind::U32 => DataType::UInt32,
        Kind::I64 | Kind::DateTime | Kind::TimeSpan => DataType::Int64,
        Kind::U64 => DataType::UInt64,
        Kind::F32 => DataType::Float32,
        Kind::F64 => DataType::Float64,
        Kind::Decimal | Kind::Guid => DataType::FixedSizeBinary(16),
        Kind::String => DataType::Utf8View,
        Kind::Bytes => DataType::BinaryView,
        Kind::Array(_) | Kind::Map(..) => DataType::List(item_field(arrow_type(&element(ty)))),
        Kind::Struct(fields) => DataType::Struct(struct_fields(fields.iter().map(|field| arrow_type(&field.ty)))),
    }
}

/// An array or map from its items, and the offsets at which each row's begin.
pub fn list_array(offsets: OffsetBuffer<i32>, items: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(ListArray::new(item_field(items.data_type().clone()), offsets, items, nulls))
}

/// A struct from its fields, each `rows` long.
pub fn struct_array(fields: Vec<ArrayRef>, rows: usize, nulls: Option<NullBuffer>) -> ArrayRef {
    if fields.is_empty() {
        return Arc::new(StructArray::new_empty_fields(rows, nulls));
    }
    Arc::new(StructArray::new(struct_fields(fields.iter().map(|field| field.data_type().clone())), fields, nulls))
}

fn item_field(item: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(item, true))
}

fn struct_fields(types: impl Iterator<Item = DataType>) -> Fields {
    types.enumerate().map(|(index, ty)| Field::new(format!("f{index}"), ty, true)).collect()
}

fn element(ty: &Type) -> Type {
    ty.element().expect("arrays and maps have an element type")
}

/// The constants as a column. Each must be of the type, or null.
pub fn array_of(values: &[Value], ty: &Type) -> ArrayRef {
    gather(&values.iter().collect::<Vec<_>>(), ty)
}

fn gather(values: &[&Value], ty: &Type) -> ArrayRef {
    fn primitive<T: ArrowPrimitiveType>(
        values: &[&Value],
        nulls: Option<NullBuffer>,
        convert: impl Fn(&Value) -> T::Native,
    ) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(values.iter().map(|value| convert(value)).collect(), nulls))
    }
    fn bits(value: &Value) -> u64 {
        match *value {
            Value::Int(value) => value as u64,
            Value::UInt(value) => value,
            _ => 0,
        }
    }
    fn real(value: &Value) -> f64 {
        if let Value::Real(real) = value { real.get() } else { 0.0 }
    }
    fn parts(value: &Value) -> &[Value] {
        if let Value::List(parts) = value { parts } else { &[] }
    }

    let has_nulls = values.iter().any(|value| value.is_null());
    let nulls = has_nulls.then(|| values.iter().map(|value| !value.is_null()).collect::<NullBuffer>());
    match &ty.kind {
        Kind::Bool => {
            Arc::new(BooleanArray::new(values.iter().map(|value| **value == Value::Bool(true)).collect(), nulls))
        }
        Kind::I8 => primitive::<Int8Type>(values, nulls, |value| bits(value) as i8),
        Kind::U8 => primitive::<UInt8Type>(values, nulls, |value| bits(value) as u8),
        Kind::I16 => primitive::<Int16Type>(values, nulls, |value| bits(value) as i16),
        Kind::U16 | Kind::Char => primitive::<UInt16Type>(values, nulls, |value| bits(value) as u16),
        Kind::I32 => primitive::<Int32Type>(values, nulls, |value| bits(value) as i32),
        Kind::U32 => primitive::<UInt32Type>(values, nulls, |value| bits(value) as u32),
        Kind::I64 | Kind::DateTime | Kind::TimeSpan => {
            primitive::<Int64Type>(values, nulls, |value| bits(value) as i64)
        }
        Kind::U64 => primitive::<UInt64Type>(values, nulls, bits),
        Kind::F32 => primitive::<Float32Type>(values, nulls, |value| real(value) as f32),
        Kind::F64 => primitive::<Float64Type>(values, nulls, real),
        Kind::Decimal | Kind::Guid => {
            let bytes = values.iter().flat_map(|value| if let Value::Fixed(bytes) = value { *bytes } else { [0; 16] });
            Arc::new(FixedSizeBinaryArray::new(16, Buffer::from_vec(bytes.collect()), nulls))
        }
        Kind::String => Arc::new(values.iter().map(|value| value.as_str()).collect::<StringViewArray>()),
        Kind::Bytes => {
            let bytes = values.iter().map(|value| if let Value::Bytes(bytes) = value { Some(&**bytes) } else { None });
            Arc::new(bytes.collect::<BinaryViewArray>())
        }
        Kind::Array(_) | Kind::Map(..) => {
            let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| parts(value).len()));
            let items: Vec<_> = values.iter().flat_map(|value| parts(value)).collect();
            list_array(offsets, gather(&items, &element(ty)), nulls)
        }
        Kind::Struct(fields) => {
            let field = |(index, field): (usize, &towada_ir::Column)| {
                let values = values.iter().map(|value| parts(value).get(index).unwrap_or(&Value::Null));
                gather(&values.collect::<Vec<_>>(), &field.ty)
            };
            struct_array(fields.iter().enumerate().map(field).collect(), values.len(), nulls)
        }
    }
}

/// One row of a column of type `ty`.
pub fn value_at(array: &dyn Array, row: usize, ty: &Type) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match &ty.kind {
        Kind::Bool => Value::Bool(array.as_boolean().value(row)),
        Kind::I8 => Value::Int(array.as_primitive::<Int8Type>().value(row).into()),
        Kind::U8 => Value::UInt(array.as_primitive::<UInt8Type>().value(row).into()),
        Kind::I16 => Value::Int(array.as_primitive::<Int16Type>().value(row).into()),
        Kind::U16 | Kind::Char => Value::UInt(array.as_primitive::<UInt16Type>().value(row).into()),
        Kind::I32 => Value::Int(array.as_primitive::<Int32Type>().value(row).into()),
        Kind::U32 => Value::UInt(array.as_primitive::<UInt32Type>().value(row).into()),
        Kind::I64 | Kind::DateTime | Kind::TimeSpan => Value::Int(array.as_primitive::<Int64Type>().value(row)),
        Kind::U64 => Value::UInt(array.as_primitive::<UInt64Type>().value(row)),
        Kind::F32 => Value::real(array.as_primitive::<Float32Type>().value(row).into()),
        Kind::F64 => Value::real(array.as_primitive::<Float64Type>().value(row)),
        Kind::Decimal | Kind::Guid => {
            Value::Fixed(array.as_fixed_size_binary().value(row).try_into().expect("decimals and GUIDs have 16 bytes"))
        }
        Kind::String => Value::string(array.as_string_view().value(row)),
        Kind::Bytes => Value::Bytes(array.as_binary_view().value(row).into()),
        Kind::Array(_) | Kind::Map(..) => {
            let (list, item) = (array.as_list::<i32>(), element(ty));
            let items = list.offsets()[row] as usize..list.offsets()[row + 1] as usize;
            Value::List(items.map(|index| value_at(list.values(), index, &item)).collect())
        }
        Kind::Struct(fields) => {
            let columns = array.as_struct().columns().iter().zip(fields.iter());
            Value::List(columns.map(|(column, field)| value_at(column, row, &field.ty)).collect())
        }
    }
}

/// A column that holds one constant in every row.
pub fn repeat(value: &Value, ty: &Type, rows: usize) -> ArrayRef {
    let first = arrow_array::UInt32Array::from(vec![0; rows]);
    arrow_select::take::take(&gather(&[value], ty), &first, None).expect("row 0 exists")
}

/// C#'s `default(T)`.
pub(crate) fn default_value(ty: &Type) -> Value {
    match &ty.kind {
        _ if ty.nullable => Value::Null,
        Kind::Struct(fields) => Value::List(fields.iter().map(|field| default_value(&field.ty)).collect()),
        Kind::String => Value::string(""),
        Kind::Bytes => Value::Bytes([].into()),
        // Any other kind reads a value that is not its own as zero, or as empty.
        _ => Value::Int(0),
    }
}
