//! Columns as Rust values, so that a kernel is a closure over one row and compiles to a tight loop.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use towada_values::{DateTime, Decimal, Guid, TimeSpan};

use crate::datum::Datum;
use crate::fault::Result;
use crate::text::{Text, Texts};

/// A Rust type that a column can be read as.
pub(crate) trait Input<'a>: Sized {
    /// Whether the type can stand for null. Any other reads whatever lies under one.
    const NULLABLE: bool = false;
    type Source;

    fn source(array: &'a dyn Array) -> Self::Source;
    fn get(source: &Self::Source, index: usize) -> Self;
}

/// A Rust type that a column can be made of.
pub(crate) trait Output: Default {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef;
}

/// A type that lies in Arrow as a plain slice.
pub(crate) trait Native: Output + Copy + PartialOrd + for<'a> Input<'a> + 'static {
    fn slice(array: &dyn Array) -> &[Self];
}

/// Reads a column or a scalar by row.
pub(crate) struct Reader<'a, T: Input<'a>> {
    source: T::Source,
    mask: usize,
}

impl<'a, T: Input<'a>> Reader<'a, T> {
    pub(crate) fn new(datum: &'a Datum) -> Self {
        Self { source: T::source(&datum.array), mask: datum.mask() }
    }

    pub(crate) fn of(array: &'a dyn Array) -> Self {
        Self { source: T::source(array), mask: usize::MAX }
    }

    #[inline(always)]
    pub(crate) fn at(&self, row: usize) -> T {
        T::get(&self.source, row & self.mask)
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.mask == 0
    }
}

/// The column of `value` for each row, or its first fault.
#[inline(always)]
pub(crate) fn collect<O: Output>(rows: usize, value: impl FnMut(usize) -> Result<O>) -> Result<ArrayRef> {
    collect_valid(rows, None, value)
}

/// The same, leaving out the rows that are null.
#[inline(always)]
pub(crate) fn collect_valid<O: Output>(
    rows: usize,
    nulls: Option<NullBuffer>,
    mut value: impl FnMut(usize) -> Result<O>,
) -> Result<ArrayRef> {
    let mut values = Vec::new();
    values.resize_with(rows, O::default);
    for (row, slot) in values.iter_mut().enumerate() {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            *slot = value(row)?;
        }
    }
    Ok(O::array(values, nulls))
}

pub(crate) fn booleans(bits: BooleanBuffer, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(BooleanArray::new(bits, nulls))
}

/// Runs `$body` with `$T` as the Rust type of an integer kind or `Char`, and `$other` for any other kind.
macro_rules! with_integer {
    ($kind:expr, $T:ident => $body:expr, _ => $other:expr) => {
        $crate::column::with_integer!(@ $kind, $T, $body, $other,
            Kind::I8 => i8, Kind::U8 => u8, Kind::I16 => i16, Kind::U16 | Kind::Char => u16,
            Kind::I32 => i32, Kind::U32 => u32, Kind::I64 => i64, Kind::U64 => u64)
    };
    (@ $kind:expr, $T:ident, $body:expr, $other:expr, $($pattern:pat => $type:ty),*) => {
        match $kind {
            $($pattern => {
                type $T = $type;
                $body
            })*
            _ => $other,
        }
    };
}
pub(crate) use with_integer;

macro_rules! natives {
    ($($type:ty: $arrow:ty),*) => {$(
        impl Native for $type {
            fn slice(array: &dyn Array) -> &[Self] {
                array.as_primitive::<$arrow>().values()
            }
        }

        impl<'a> Input<'a> for $type {
            type Source = &'a [$type];

            fn source(array: &'a dyn Array) -> Self::Source {
                Self::slice(array)
            }

            #[inline(always)]
            fn get(source: &Self::Source, index: usize) -> Self {
                source[index]
            }
        }

        impl Output for $type {
            fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
                Arc::new(PrimitiveArray::<$arrow>::new(values.into(), nulls))
            }
        }
    )*};
}

natives!(i8: Int8Type, u8: UInt8Type, i16: Int16Type, u16: UInt16Type, i32: Int32Type, u32: UInt32Type);
natives!(i64: Int64Type, u64: UInt64Type, f32: Float32Type, f64: Float64Type);

/// A type that is read as another.
macro_rules! wrappers {
    ($($type:ty: $inner:ty, $wrap:expr $(, $unwrap:expr)?;)*) => {$(
        impl<'a> Input<'a> for $type {
            type Source = <$inner as Input<'a>>::Source;

            fn source(array: &'a dyn Array) -> Self::Source {
                <$inner as Input<'a>>::source(array)
            }

            #[inline(always)]
            fn get(source: &Self::Source, index: usize) -> Self {
                $wrap(<$inner as Input<'a>>::get(source, index))
            }
        }

        $(impl Output for $type {
            fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
                <$inner>::array(values.into_iter().map($unwrap).collect(), nulls)
            }
        })?
    )*};
}

wrappers! {
    DateTime: i64, DateTime, |time| time.0;
    TimeSpan: i64, TimeSpan, |span| span.0;
    Decimal: [u8; 16], Decimal::from_bytes, Decimal::to_bytes;
    Guid: [u8; 16], Guid, |guid| guid.0;
    &'a str: Text<'a>, Text::as_str;
}

impl<'a> Input<'a> for [u8; 16] {
    type Source = &'a [[u8; 16]];

    fn source(array: &'a dyn Array) -> Self::Source {
        array.as_fixed_size_binary().value_data().as_chunks().0
    }

    #[inline(always)]
    fn get(source: &Self::Source, index: usize) -> Self {
        source[index]
    }
}

impl Output for [u8; 16] {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(FixedSizeBinaryArray::new(16, Buffer::from_vec(values.into_flattened()), nulls))
    }
}

/// Sixteen bytes that stay in registers.
impl Output for u128 {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(FixedSizeBinaryArray::new(16, Buffer::from_vec(values), nulls))
    }
}

impl<'a> Input<'a> for bool {
    type Source = &'a BooleanBuffer;

    fn source(array: &'a dyn Array) -> Self::Source {
        array.as_boolean().values()
    }

    #[inline(always)]
    fn get(source: &Self::Source, index: usize) -> Self {
        source.value(index)
    }
}

impl Output for bool {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
        booleans(pack(&values), nulls)
    }
}

/// Eight bits at a time: the product gathers the low bit of each byte into the top one.
pub(crate) fn pack(values: &[bool]) -> BooleanBuffer {
    let byte =
        |eight: &[bool; 8]| (u64::from_le_bytes(eight.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let (whole, rest) = values.as_chunks::<8>();
    let last = std::array::from_fn(|bit| rest.get(bit) == Some(&true));
    let bytes: Vec<u8> = whole.iter().chain([&last]).map(byte).collect();
    BooleanBuffer::new(Buffer::from_vec(bytes), 0, values.len())
}

impl<'a> Input<'a> for Text<'a> {
    type Source = Texts<'a>;

    fn source(array: &'a dyn Array) -> Self::Source {
        Texts::new(array.as_string_view())
    }

    #[inline(always)]
    fn get(source: &Self::Source, index: usize) -> Self {
        source.get(index)
    }
}

impl<'a> Input<'a> for &'a [u8] {
    type Source = &'a arrow_array::BinaryViewArray;

    fn source(array: &'a dyn Array) -> Self::Source {
        array.as_binary_view()
    }

    #[inline(always)]
    fn get(source: &Self::Source, index: usize) -> Self {
        source.value(index)
    }
}

impl<'a, T: Input<'a>> Input<'a> for Option<T> {
    const NULLABLE: bool = true;
    type Source = (T::Source, Option<&'a NullBuffer>);

    fn source(array: &'a dyn Array) -> Self::Source {
        (T::source(array), array.nulls().filter(|nulls| nulls.null_count() > 0))
    }

    #[inline(always)]
    fn get((values, nulls): &Self::Source, index: usize) -> Self {
        if nulls.is_some_and(|nulls| nulls.is_null(index)) { None } else { Some(T::get(values, index)) }
    }
}

impl<T: Output> Output for Option<T> {
    fn array(values: Vec<Self>, _nulls: Option<NullBuffer>) -> ArrayRef {
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| values[row].is_some()));
        let values = values.into_iter().map(Option::unwrap_or_default).collect();
        T::array(values, Some(nulls).filter(|nulls| nulls.null_count() > 0))
    }
}
