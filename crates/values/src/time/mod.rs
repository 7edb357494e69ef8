//! Dates, spans and time zones.

mod date_format;
mod date_parse;
mod date_time;
mod span;
mod span_text;
mod zone;

pub use date_format::DateFormat;
pub use date_parse::DateTimeStyles;
pub use date_time::{DateTime, DateTimeKind};
pub use span::TimeSpan;
pub use span_text::SpanFormat;
pub use zone::{Clock, Zone};

use crate::text::write_padded;

/// From Sunday, as `DayOfWeek` counts.
pub const DAY_NAMES: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The ticks in the last of so many digits of a second.
const FRACTION_UNITS: [u32; 8] = [10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];

/// The first digits of a fraction of a second, for `f`; `F` trims the trailing zeros.
#[inline]
fn write_fraction(ticks: u32, mut width: usize, trim: bool, out: &mut Vec<u8>) {
    let mut value = ticks / FRACTION_UNITS[width];
    while trim && width > 0 && value.is_multiple_of(10) {
        (value, width) = (value / 10, width - 1);
    }
    if width > 0 {
        write_padded(value.into(), width, out);
    }
}
