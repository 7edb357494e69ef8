//! Scalar values with .NET's rules: decimals, dates, spans, GUIDs, and their text forms.
//!
//! Where .NET Framework and later versions differ, this is Framework. Text is read from UTF-8 bytes and appended
//! to a `Vec<u8>`. A format string is parsed once, into an object that is then used for every value.

mod culture;
mod decimal;
mod encoding;
mod exception;
mod guid;
mod number;
mod text;
mod time;

pub use culture::Culture;
pub use decimal::{Decimal, Rounding};
pub use encoding::{Decoder, Encoding, InvalidBytes};
pub use exception::{Exception, Result};
pub use guid::{Guid, GuidFormat};
pub use number::{
    Integer, NumberFormat, NumberStyles, Scaled, parse_decimal, parse_f32, parse_f64, parse_integer, write_decimal,
    write_f32, write_f64, write_integer,
};
pub use text::{parse_bool, parse_hex, short_digits, spread_digits, trim_blanks, write_bool, write_hex};
pub use time::{
    Clock, DAY_NAMES, DateFormat, DateTime, DateTimeKind, DateTimeStyles, MONTH_NAMES, SpanFormat, TimeSpan, Zone,
};
