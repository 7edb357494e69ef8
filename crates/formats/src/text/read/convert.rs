//! Turns cells into Arrow arrays, a column at a time.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeBinaryArray, PrimitiveArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use towada_ir::{CharFormat, Column, Diagnostic, Kind, Result, Type};
use towada_kernels::{list_array, struct_array};
use towada_values::{
    Culture, DateTime, DateTimeKind, DateTimeStyles, Guid, Integer, NumberStyles, TimeSpan, parse_bool, parse_decimal,
    parse_f32, parse_f64, parse_hex, parse_integer, trim_blanks,
};

use super::cell::{Cell, Cells};
use super::common::{Booleans, Decimals, GROUP, Group, Integers, IsoDates, Nothing, Reals, Spelling, each_group};
use super::fault::{Fault, Problem};
use super::views::string_views;
use super::{Syntax, TextPlan};

pub(super) fn check_readable(field: &Column, json: bool) -> Result<()> {
    fn readable(ty: &Type, json: bool) -> bool {
        match &ty.kind {
            Kind::Array(item) => json && readable(item, json),
            Kind::Map(key, value) => json && !key.kind.is_nested() && readable(value, json),
            kind => !kind.is_nested(),
        }
    }
    let refusal =
        || Diagnostic::error(format!("this extractor cannot read column `{}`, of type {}", field.name, field.ty));
    readable(&field.ty, json).then_some(()).ok_or_else(|| refusal().help("read it as a string, and convert that"))
}

pub(super) struct Converter<'a> {
    plan: &'a TextPlan,
    /// The text and its padding.
    block: Buffer,
    /// The text is not all UTF-8, and the script allows that.
    lossy: bool,
    json: bool,
    nulled: u64,
}

/// A cell that is no value of a type.
type Converted<T> = Result<T, (Cell, Type)>;

/// A column's rows that have no value.
struct Gaps {
    /// One bit for each row; empty until there is a null.
    valid: Vec<u8>,
    rows: usize,
    nullable: bool,
    silent: bool,
    nulled: u64,
    first_fault: Option<Cell>,
}

impl Gaps {
    #[inline]
    fn mark(&mut self, row: usize, cell: Cell) {
        if !self.nullable || !(cell.is_absent() || self.silent) {
            self.first_fault.get_or_insert(cell);
            return;
        }
        if self.valid.is_empty() {
            self.valid = vec![u8::MAX; self.rows.div_ceil(8)];
        }
        self.valid[row / 8] &= !(1 << (row % 8));
        self.nulled += u64::from(!cell.is_absent());
    }
}

impl<'a> Converter<'a> {
    pub(super) fn new(plan: &'a TextPlan, block: Buffer, lossy: bool) -> Self {
        Self { plan, block, lossy, json: matches!(plan.syntax, Syntax::Json(_)), nulled: 0 }
    }

    /// The wanted columns and how many values were made null, or the first bad value in the text.
    pub(super) fn columns(mut self, cells: &[Cells]) -> Result<(Vec<ArrayRef>, u64), Fault> {
        let (mut arrays, mut first) = (Vec::with_capacity(cells.len()), None::<Fault>);
        for (column, cells) in self.plan.wanted_columns().zip(cells) {
            match self.column(&column.ty, cells) {
                Ok(array) => arrays.push(array),
                Err((cell, _)) if first.as_ref().is_some_and(|fault| fault.at <= cell.start()) => {}
                Err((cell, ty)) => {
                    let shown = &self.block[cell.start()..cell.start() + cell.len().min(1024)];
                    let text = (!cell.is_absent()).then(|| String::from_utf8_lossy(shown).into_owned());
                    first =
                        Some(Fault::new(cell.start(), Problem::Value { column: Arc::clone(&column.name), ty, text }));
                }
            }
        }
        first.map_or(Ok((arrays, self.nulled)), Err)
    }

    fn column(&mut self, ty: &Type, column: &Cells) -> Converted<ArrayRef> {
        let (cells, plan, json) = (&column.values[..], self.plan, self.json);
        match &ty.kind {
            Kind::String => self.strings(ty, cells),
            Kind::I8 => self.integers::<Int8Type>(ty, cells),
            Kind::U8 => self.integers::<UInt8Type>(ty, cells),
            Kind::I16 => self.integers::<Int16Type>(ty, cells),
            Kind::Char if plan.char_format == CharFormat::Character => {
                self.primitives::<UInt16Type>(ty, cells, Nothing, character)
            }
            Kind::U16 | Kind::Char => self.integers::<UInt16Type>(ty, cells),
            Kind::I32 => self.integers::<Int32Type>(ty, cells),
            Kind::U32 => self.integers::<UInt32Type>(ty, cells),
            Kind::I64 => self.integers::<Int64Type>(ty, cells),
            Kind::U64 => self.integers::<UInt64Type>(ty, cells),
            Kind::F64 => self.primitives::<Float64Type>(ty, cells, Reals, |text| real(text, parse_f64)),
            Kind::F32 => self.primitives::<Float32Type>(ty, cells, Reals, |text| real(text, parse_f32)),
            Kind::Decimal => {
                let styles = self.styles(NumberStyles::INTEGER | NumberStyles::DECIMAL_POINT);
                self.sixteen_bytes(ty, cells, Decimals, |text| {
                    Some(parse_decimal(text, styles, Culture::EnUs).ok()?.to_bytes())
                })
            }
            Kind::Guid => self.sixteen_bytes(ty, cells, Nothing, |text| Some(Guid::parse(text).ok()?.0)),
            // JSON gives back what was written. In delimited text, a time with a zone is shifted and loses it.
            Kind::DateTime => {
                let (styles, kept, utc_kind) = match json {
                    true => (DateTimeStyles::ROUNDTRIP_KIND, !0, Some(DateTime::MIN.with_kind(DateTimeKind::Utc).0)),
                    false => (DateTimeStyles::NONE, DateTime::TICKS_MASK, plan.clock.zone.is_utc().then_some(0)),
                };
                let parse = |text: &[u8]| Some(DateTime::parse(text, styles, &plan.clock).ok()?.0 & kept);
                self.primitives::<Int64Type>(ty, cells, IsoDates { utc_kind }, parse)
            }
            Kind::TimeSpan => {
                self.primitives::<Int64Type>(ty, cells, Nothing, |text| Some(TimeSpan::parse(text).ok()?.0))
            }
            Kind::Bool => {
                let (values, nulls) = self.values(ty, cells, Booleans, |text, _| parse_bool(text).ok())?;
                Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls)))
            }
            Kind::Bytes => self.bytes(ty, cells),
            Kind::Array(_) | Kind::Map(..) => self.lists(ty, column),
            Kind::Struct(_) => unreachable!("the plan refuses structs"),
        }
    }

    /// JSON has one kind of number, so `1.0` and `1e3` are integers there.
    fn styles(&self, delimited: NumberStyles) -> NumberStyles {
        if self.json { NumberStyles::FLOAT } else { delimited }
    }

    fn gaps(&self, ty: &Type, cells: &[Cell]) -> Gaps {
        let (nullable, silent) = (ty.nullable, self.plan.silent);
        Gaps { valid: Vec::new(), rows: cells.len(), nullable, silent, nulled: 0, first_fault: None }
    }

    fn nulls(&mut self, gaps: Gaps, ty: &Type) -> Converted<Option<NullBuffer>> {
        self.nulled += gaps.nulled;
        match gaps.first_fault {
            Some(cell) => Err((cell, ty.clone())),
            None if gaps.valid.is_empty() => Ok(None),
            None => Ok(Some(NullBuffer::new(BooleanBuffer::new(gaps.valid.into(), 0, gaps.rows)))),
        }
    }

    /// Converts the common spelling in groups, and gives `parse` each cell that is left.
    fn values<T: Copy + Default>(
        &mut self,
        ty: &Type,
        cells: &[Cell],
        common: impl Spelling<T>,
        mut parse: impl FnMut(&[u8], Cell) -> Option<T>,
    ) -> Converted<(Vec<T>, Option<NullBuffer>)> {
        let (text, mut gaps) = (self.block.as_slice(), self.gaps(ty, cells));
        let (mut values, mut group) = (Vec::with_capacity(cells.len()), Group::new());
        each_group(cells, |members, count| {
            let known = self.plan.instructions.run(
                #[inline(always)]
                || {
                    common.read(text, members, &mut group);
                    group.known_bits()
                },
            );
            let mut left = !known & u64::MAX >> (GROUP - count);
            while left != 0 {
                let index = left.trailing_zeros() as usize;
                let cell = members[index];
                let value = if cell.is_absent() { None } else { parse(&text[cell.range()], cell) };
                group.values[index] = value.unwrap_or_else(|| {
                    gaps.mark(values.len() + index, cell);
                    T::default()
                });
                left &= left - 1;
            }
            values.extend_from_slice(&group.values[..count]);
        });
        Ok((values, self.nulls(gaps, ty)?))
    }

    fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        ty: &Type,
        cells: &[Cell],
        common: impl Spelling<T::Native>,
        parse: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> Converted<ArrayRef> {
        let (values, nulls) = self.values(ty, cells, common, |text, _| parse(text))?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
    }

    fn integers<T: ArrowPrimitiveType<Native: Integer + TryFrom<i64>>>(
        &mut self,
        ty: &Type,
        cells: &[Cell],
    ) -> Converted<ArrayRef> {
        let styles = self.styles(NumberStyles::INTEGER);
        self.primitives::<T>(ty, cells, Integers, |text| parse_integer(text, styles, Culture::EnUs).ok())
    }

    fn sixteen_bytes(
        &mut self,
        ty: &Type,
        cells: &[Cell],
        common: impl Spelling<i128>,
        parse: impl Fn(&[u8]) -> Option<[u8; 16]>,
    ) -> Converted<ArrayRef> {
        let (values, nulls) = self.values(ty, cells, common, |text, _| parse(text).map(i128::from_ne_bytes))?;
        Ok(Arc::new(FixedSizeBinaryArray::new(16, Buffer::from_vec(values), nulls)))
    }

    fn strings(&mut self, ty: &Type, cells: &[Cell]) -> Converted<ArrayRef> {
        let mut gaps = self.gaps(ty, cells);
        if Cell::any_null(cells) {
            cells.iter().enumerate().filter(|(_, cell)| cell.is_null()).for_each(|(row, &cell)| gaps.mark(row, cell));
        }
        let nulls = self.nulls(gaps, ty)?;
        if self.lossy {
            let mended =
                cells.iter().map(|cell| (!cell.is_null()).then(|| String::from_utf8_lossy(&self.block[cell.range()])));
            return Ok(Arc::new(mended.collect::<StringViewArray>()));
        }
        Ok(Arc::new(string_views(self.plan.instructions, &self.block, cells, nulls)))
    }

    fn bytes(&mut self, ty: &Type, cells: &[Cell]) -> Converted<ArrayRef> {
        let mut decoded = Vec::new();
        let (ranges, nulls) = self.values(ty, cells, Nothing, |text, _| {
            let (digits, start) = (trim_blanks(text), decoded.len());
            decoded.resize(start + digits.len() / 2, 0);
            parse_hex(digits, &mut decoded[start..]).map(|()| (start, decoded.len()))
        })?;
        let mut builder = BinaryViewBuilder::with_capacity(cells.len());
        for (row, (start, end)) in ranges.into_iter().enumerate() {
            builder.append_option(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| &decoded[start..end]));
        }
        Ok(Arc::new(builder.finish()))
    }

    /// JSON's arrays and objects, whose items have been cut into cells too.
    fn lists(&mut self, ty: &Type, column: &Cells) -> Converted<ArrayRef> {
        let opener = if matches!(ty.kind, Kind::Array(_)) { b'[' } else { b'{' };
        let (_, nulls) = self
            .values(ty, &column.values, Nothing, |text, cell| (!cell.is_quoted() && text[0] == opener).then_some(()))?;
        let items = match (&ty.kind, &column.children[..]) {
            (Kind::Array(item), [items]) => self.column(item, items)?,
            (Kind::Map(key, value), [keys, values]) => {
                struct_array(vec![self.column(key, keys)?, self.column(value, values)?], keys.values.len(), None)
            }
            _ => unreachable!("an array has items, and a map has keys and values"),
        };
        Ok(list_array(OffsetBuffer::from_lengths(column.lengths.iter().copied()), items, nulls))
    }
}

fn character(text: &[u8]) -> Option<u16> {
    str::from_utf8(text).ok()?.parse::<char>().ok()?.try_into().ok()
}

fn real<T>(text: &[u8], parse: impl Fn(&[u8], NumberStyles, Culture) -> towada_values::Result<T>) -> Option<T> {
    let parse = |text: &[u8]| parse(text, NumberStyles::FLOAT, Culture::EnUs).ok();
    // An exponent may be written with a `d`, as in Fortran.
    parse(text)
        .or_else(|| parse(&text.iter().map(|&byte| if byte | 0x20 == b'd' { b'e' } else { byte }).collect::<Vec<_>>()))
}
