//! One column of a batch, with its type resolved once for all its rows.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use towada_ir::{CharFormat, Kind};
use towada_values::{
    DateTime, Decimal, Guid, GuidFormat, Scaled, TimeSpan, write_bool, write_decimal, write_f32, write_f64, write_hex,
    write_integer,
};

use super::Style;
use super::numbers::{Zeros, lay_out_scaled, lay_out_short};
use super::rows::{GROUP, Pieces, RENDERED};
use super::strings::{Quoting, is_plain};
use crate::text::search::Special;

pub(super) struct Field<'a> {
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Strings(Strings<'a>),
    Scalar(Scalar<'a>),
    /// Text that is not a string, but may need escapes or JSON's quotes.
    Guarded(Scalar<'a>),
    Chars(&'a [u16]),
    Json(Json<'a>),
}

enum Scalar<'a> {
    Bool(&'a BooleanBuffer),
    I8(&'a [i8]),
    U8(&'a [u8]),
    I16(&'a [i16]),
    U16(&'a [u16]),
    I32(&'a [i32]),
    U32(&'a [u32]),
    I64(&'a [i64]),
    U64(&'a [u64]),
    F32(&'a [f32]),
    F64(&'a [f64]),
    Decimal(&'a [[u8; 16]]),
    Guid(&'a [[u8; 16]]),
    DateTime(&'a [i64]),
    TimeSpan(&'a [i64]),
    Bytes(&'a BinaryViewArray),
}

/// The values that JSON spells in its own way.
enum Json<'a> {
    Bool(&'a BooleanBuffer),
    F32(&'a [f32]),
    F64(&'a [f64]),
    Array(&'a [i32], Box<Field<'a>>),
    Map(&'a [i32], Box<[Field<'a>; 2]>),
    Struct(Vec<(String, Field<'a>)>),
}

struct Strings<'a> {
    views: &'a [u128],
    /// The views' own bytes, where short strings lie, and then the data buffers.
    buffers: Vec<&'a [u8]>,
}

impl<'a> Strings<'a> {
    /// The index of the buffer that holds a string, its offset there, and its length.
    #[inline(always)]
    fn locate(view: u128, row: usize) -> (u32, usize, usize) {
        let (len, buffer, offset) = (view as u32 as usize, (view >> 64) as u32, (view >> 96) as usize);
        let inline = len <= 12;
        (
            select_unpredictable(inline, 0, buffer.wrapping_add(1)),
            select_unpredictable(inline, 16 * row + 4, offset),
            len,
        )
    }

    /// Replaces the pieces of the strings that need escapes. The markers supply the quotes around them.
    #[inline(always)]
    fn escape(&self, rows: Range<usize>, special: Special, quoting: &Quoting, pieces: &mut Pieces, text: &mut Vec<u8>) {
        // Short strings are checked in their views, in vector code, and only the rest one by one.
        let (mut suspect, mut suspects, mut count) = ([false; GROUP], [0; GROUP + 1], 0);
        for (index, &view) in (0..GROUP).zip(&self.views[rows.clone()]) {
            let (low, high, len) = (view as u64, (view >> 64) as u64, u64::from(view as u32));
            suspect[index] =
                (len > 12) | special.is_in(low >> 32, len.min(4)) | special.is_in(high, len.saturating_sub(4));
        }
        for (index, &suspect) in suspect[..rows.len()].iter().enumerate() {
            suspects[count] = index as u8;
            count += usize::from(suspect);
        }
        for index in suspects[..count].iter().map(|&index| usize::from(index)) {
            let (string, len) = self.get(rows.start + index);
            if !is_plain(string, len, special) {
                pieces.render(index, text, |text| quoting.write(string, len, text));
                (pieces.start[index], pieces.len[index]) = (pieces.start[index] + 1, pieces.len[index] - 2);
            }
        }
    }

    /// The bytes from the string's start to the end of its buffer, and its length.
    #[inline(always)]
    fn get(&self, row: usize) -> (&'a [u8], usize) {
        let (buffer, offset, len) = Self::locate(self.views[row], row);
        (&self.buffers[buffer as usize][offset..], len)
    }
}

impl<'a> Field<'a> {
    pub(super) fn new(kind: &Kind, array: &'a ArrayRef, style: &Style) -> Self {
        let field = |values| Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0), values };
        let scalar = match kind {
            Kind::String => {
                let array = array.as_string_view();
                let buffers = [array.views().inner()].into_iter().chain(array.data_buffers().iter());
                let buffers = buffers.map(|buffer| buffer.as_slice()).collect();
                return field(Values::Strings(Strings { views: array.views(), buffers }));
            }
            Kind::Char if style.char_format == CharFormat::Character => {
                return field(Values::Chars(array.as_primitive::<UInt16Type>().values()));
            }
            Kind::Array(_) | Kind::Map(..) | Kind::Struct(_) => {
                return field(Values::Json(Json::nested(kind, array, style)));
            }
            Kind::Bool => Scalar::Bool(array.as_boolean().values()),
            Kind::I8 => Scalar::I8(array.as_primitive::<Int8Type>().values()),
            Kind::U8 => Scalar::U8(array.as_primitive::<UInt8Type>().values()),
            Kind::I16 => Scalar::I16(array.as_primitive::<Int16Type>().values()),
            Kind::U16 | Kind::Char => Scalar::U16(array.as_primitive::<UInt16Type>().values()),
            Kind::I32 => Scalar::I32(array.as_primitive::<Int32Type>().values()),
            Kind::U32 => Scalar::U32(array.as_primitive::<UInt32Type>().values()),
            Kind::I64 => Scalar::I64(array.as_primitive::<Int64Type>().values()),
            Kind::U64 => Scalar::U64(array.as_primitive::<UInt64Type>().values()),
            Kind::F32 => Scalar::F32(array.as_primitive::<Float32Type>().values()),
            Kind::F64 => Scalar::F64(array.as_primitive::<Float64Type>().values()),
            Kind::Decimal => Scalar::Decimal(array.as_fixed_size_binary().value_data().as_chunks().0),
            Kind::Guid => Scalar::Guid(array.as_fixed_size_binary().value_data().as_chunks().0),
            Kind::DateTime => Scalar::DateTime(array.as_primitive::<Int64Type>().values()),
            Kind::TimeSpan => Scalar::TimeSpan(array.as_primitive::<Int64Type>().values()),
            Kind::Bytes => Scalar::Bytes(array.as_binary_view()),
        };
        field(match (&style.quoting, scalar) {
            (Quoting::Escapes(_), scalar) => Values::Guarded(scalar),
            (Quoting::Json, Scalar::Bool(values)) => Values::Json(Json::Bool(values)),
            (Quoting::Json, Scalar::F32(values)) => Values::Json(Json::F32(values)),
            (Quoting::Json, Scalar::F64(values)) => Values::Json(Json::F64(values)),
            (Quoting::Json, scalar) if !kind.is_number() => Values::Guarded(scalar),
            (_, scalar) => Values::Scalar(scalar),
        })
    }

    /// The buffers that pieces may lie in.
    pub(super) fn sources(&self) -> &[&'a [u8]] {
        if let Values::Strings(strings) = &self.values { &strings.buffers } else { &[] }
    }

    /// Whether every value has quotes, which the markers on either side then supply.
    pub(super) fn quoted_by_markers(&self, style: &Style) -> bool {
        matches!(self.values, Values::Strings(_)) && self.nulls.is_none() && style.quoting.special().is_some()
    }

    /// Finds or renders the text of a group of rows. This field's sources are numbered from `first_source`.
    #[inline(always)]
    pub(super) fn lay_out(
        &self,
        rows: Range<usize>,
        style: &Style,
        first_source: u32,
        pieces: &mut Pieces,
        text: &mut Vec<u8>,
    ) {
        let each = (0..GROUP).zip(rows.clone());
        match &self.values {
            Values::Strings(strings) if matches!(style.quoting, Quoting::None) || self.quoted_by_markers(style) => {
                for (index, &view) in (0..GROUP).zip(&strings.views[rows.clone()]) {
                    let (buffer, start, len) = Strings::locate(view, rows.start + index);
                    (pieces.source[index], pieces.start[index], pieces.len[index]) =
                        (first_source + buffer, start, len);
                }
                if let Some(special) = style.quoting.special() {
                    strings.escape(rows, special, &style.quoting, pieces, text);
                }
            }
            Values::Scalar(Scalar::I32(values)) if lay_out_short(&values[rows.clone()], pieces, text) => {}
            Values::Scalar(Scalar::I64(values)) if lay_out_short(&values[rows.clone()], pieces, text) => {}
            Values::Scalar(Scalar::I32(values)) => {
                lay_out_scaled(
                    &values[rows],
                    |value| Some(i64::from(value).into()),
                    Zeros::Keep,
                    write_integer,
                    pieces,
                    text,
                );
            }
            Values::Scalar(Scalar::I64(values)) => {
                lay_out_scaled(&values[rows], |value| Some(value.into()), Zeros::Keep, write_integer, pieces, text);
            }
            Values::Scalar(Scalar::F32(values)) => {
                lay_out_scaled(&values[rows], Scaled::from_f32, Zeros::Trim, write_f32, pieces, text)
            }
            Values::Scalar(Scalar::F64(values)) => {
                lay_out_scaled(&values[rows], Scaled::from_f64, Zeros::Trim, write_f64, pieces, text)
            }
            Values::Scalar(Scalar::Decimal(values)) => {
                let scale = |bytes| Scaled::from_decimal(Decimal::from_bytes(bytes));
                let write = |bytes, text: &mut Vec<u8>| write_decimal(Decimal::from_bytes(bytes), text);
                lay_out_scaled(&values[rows], scale, Zeros::Keep, write, pieces, text);
            }
            _ => return self.render(rows, style, pieces, text),
        }
        if let Some(nulls) = self.nulls {
            let (start, len) = (text.len(), style.null.len());
            text.extend_from_slice(&style.null);
            for (index, row) in each {
                let piece = (pieces.source[index], pieces.start[index], pieces.len[index]);
                (pieces.source[index], pieces.start[index], pieces.len[index]) =
                    select_unpredictable(nulls.is_null(row), (RENDERED, start, len), piece);
            }
        }
    }

    #[inline(never)]
    fn render(&self, rows: Range<usize>, style: &Style, pieces: &mut Pieces, text: &mut Vec<u8>) {
        for (index, row) in (0..GROUP).zip(rows) {
            pieces.render(index, text, |text| self.write(row, style, text));
        }
    }

    #[inline(always)]
    fn write(&self, row: usize, style: &Style, out: &mut Vec<u8>) {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return out.extend_from_slice(&style.null);
        }
        match &self.values {
            Values::Strings(strings) => {
                let (text, len) = strings.get(row);
                style.quoting.write(text, len, out);
            }
            Values::Scalar(scalar) => scalar.write(row, style, out),
            Values::Guarded(scalar) => scalar.write_guarded(row, style, out),
            Values::Chars(units) => write_char(units[row], style, out),
            Values::Json(json) => json.write(row, style, out),
        }
    }
}

#[inline(never)]
fn write_char(unit: u16, style: &Style, out: &mut Vec<u8>) {
    let mut text = [0; 4];
    let len = char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut text).len();
    style.quoting.write(&text, len, out);
}

impl Scalar<'_> {
    fn write(&self, row: usize, style: &Style, out: &mut Vec<u8>) {
        match *self {
            Self::Bool(values) => write_bool(values.value(row), out),
            Self::I8(values) => write_integer(values[row], out),
            Self::U8(values) => write_integer(values[row], out),
            Self::I16(values) => write_integer(values[row], out),
            Self::U16(values) => write_integer(values[row], out),
            Self::I32(values) => write_integer(values[row], out),
            Self::U32(values) => write_integer(values[row], out),
            Self::I64(values) => write_integer(values[row], out),
            Self::U64(values) => write_integer(values[row], out),
            Self::F32(values) => write_f32(values[row], out),
            Self::F64(values) => write_f64(values[row], out),
            Self::Decimal(values) => write_decimal(Decimal::from_bytes(values[row]), out),
            Self::Guid(values) => Guid(values[row]).write(GuidFormat::Hyphens, out),
            Self::DateTime(values) => style.dates.write(DateTime(values[row]), &style.zone, out),
            Self::TimeSpan(values) => TimeSpan(values[row]).write(out),
            Self::Bytes(values) => write_hex(values.value(row), out),
        }
    }

    #[inline(never)]
    fn write_guarded(&self, row: usize, style: &Style, out: &mut Vec<u8>) {
        let Quoting::Escapes(escapes) = &style.quoting else {
            out.push(b'"');
            self.write(row, style, out);
            return out.push(b'"');
        };
        let start = out.len();
        self.write(row, style, out);
        if escapes.concern(&out[start..]) {
            escapes.write(&out.split_off(start), false, out);
        }
    }
}

impl<'a> Json<'a> {
    fn nested(kind: &Kind, array: &'a ArrayRef, style: &Style) -> Self {
        match kind {
            Kind::Struct(columns) => {
                let fields = columns.iter().zip(array.as_struct().columns());
                Self::Struct(
                    fields
                        .map(|(column, array)| (column.name.to_string(), Field::new(&column.ty.kind, array, style)))
                        .collect(),
                )
            }
            Kind::Map(key, value) => {
                let (list, entries) = (array.as_list::<i32>(), array.as_list::<i32>().values().as_struct());
                let fields =
                    [(key, 0), (value, 1)].map(|(ty, index)| Field::new(&ty.kind, entries.column(index), style));
                Self::Map(list.value_offsets(), Box::new(fields))
            }
            Kind::Array(item) => {
                let list = array.as_list::<i32>();
                Self::Array(list.value_offsets(), Box::new(Field::new(&item.kind, list.values(), style)))
            }
            _ => unreachable!("only nested kinds come here"),
        }
    }

    #[inline(never)]
    fn write(&self, row: usize, style: &Style, out: &mut Vec<u8>) {
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        // Reals keep every digit. JSON has no NaN or infinity, so those are strings.
        let written = match self {
            Self::Bool(values) => serde_json::to_writer(out, &values.value(row)),
            Self::F32(values) if values[row].is_finite() => serde_json::to_writer(out, &values[row]),
            Self::F64(values) if values[row].is_finite() => serde_json::to_writer(out, &values[row]),
            Self::F32(values) => return Scalar::F32(values).write_guarded(row, style, out),
            Self::F64(values) => return Scalar::F64(values).write_guarded(row, style, out),
            Self::Array(offsets, field) => {
                return write_list(*b"[]", items(offsets), out, |item, out| field.write(item, style, out));
            }
            Self::Map(offsets, fields) => {
                return write_list(*b"{}", items(offsets), out, |entry, out| {
                    let start = out.len();
                    fields[0].write(entry, style, out);
                    if out[start] != b'"' {
                        let key = out.split_off(start);
                        Quoting::Json.write(&key, key.len(), out);
                    }
                    out.push(b':');
                    fields[1].write(entry, style, out);
                });
            }
            Self::Struct(fields) => {
                return write_list(*b"{}", fields.iter(), out, |(name, field), out| {
                    Quoting::Json.write(name.as_bytes(), name.len(), out);
                    out.push(b':');
                    field.write(row, style, out);
                });
            }
        };
        written.expect("a vector takes any bytes");
    }
}

fn write_list<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(close);
}
