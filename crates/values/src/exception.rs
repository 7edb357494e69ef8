//! What .NET would throw.

use std::borrow::Cow;
use std::fmt;

pub type Result<T, E = Exception> = std::result::Result<T, E>;

/// A .NET exception. One with a fixed message allocates nothing, so a failed `TryParse` is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    /// The type's name without its namespace: `FormatException`.
    pub name: &'static str,
    pub message: Cow<'static, str>,
}

impl Exception {
    #[cold]
    pub fn new(name: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { name, message: message.into() }
    }

    pub fn format(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("FormatException", message)
    }

    pub fn overflow(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("OverflowException", message)
    }

    pub fn argument(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("ArgumentException", message)
    }

    pub fn out_of_range(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("ArgumentOutOfRangeException", message)
    }

    pub fn divide_by_zero() -> Self {
        Self::new("DivideByZeroException", "Attempted to divide by zero.")
    }

    pub(crate) fn bad_input() -> Self {
        Self::format("Input string was not in a correct format.")
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.message)
    }
}

impl std::error::Error for Exception {}
