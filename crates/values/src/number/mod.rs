//! Numbers as text.

mod custom;
mod digits;
mod format;
mod parse;
mod scaled;

pub(crate) use digits::Digits;
pub use format::{NumberFormat, write_decimal, write_f32, write_f64, write_integer};
pub use parse::{NumberStyles, parse_decimal, parse_f32, parse_f64, parse_integer};
pub use scaled::Scaled;

/// One of C#'s eight integer types.
pub trait Integer: Copy + Into<i128> + TryFrom<i128> + itoa::Integer {
    const BITS: u32;
    /// .NET's message for a value out of range.
    const OVERFLOW: &'static str;

    /// Keeps the low bits.
    fn wrap(bits: u64) -> Self;
}

macro_rules! integers {
    ($($type:ty: $name:literal),*) => {$(
        impl Integer for $type {
            const BITS: u32 = <$type>::BITS;
            const OVERFLOW: &'static str = concat!("Value was either too large or too small for ", $name, ".");

            #[inline]
            fn wrap(bits: u64) -> Self {
                bits as $type
            }
        }
    )*};
}

integers!(i8: "a signed byte", u8: "an unsigned byte", i16: "an Int16", u16: "a UInt16");
integers!(i32: "an Int32", u32: "a UInt32", i64: "an Int64", u64: "a UInt64");
