//! Why a kernel stopped.

use std::cell::Cell;

use towada_ir::limits::{Limit, VALUE_BYTES, VALUE_ITEMS};
use towada_ir::{Diagnostic, Span, excerpt};
use towada_values::Exception;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// One pointer wide, so that a kernel's `Result` for a row stays in registers.
#[derive(Clone, Debug)]
pub(crate) struct Fault(Box<(Diagnostic, Class)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// An exception of the script's language, which a lazy sequence may never reach.
    Thrown,
    /// The values of a batch are too large together. Fewer rows may fit.
    Crowded,
    Fatal,
}

/// The most text that one kernel writes for a batch, which keeps a view's offset within 31 bits.
const BATCH_BYTES: usize = 1 << 30;
/// What one kernel may make for several rows together. Past it they are evaluated fewer at a time.
const SHARED_BYTES: usize = 4 << 20;
const SHARED_ITEMS: usize = 1 << 18;

thread_local! {
    /// Whether the rows being evaluated can be divided. It is read only once a result is large, so it is not worth
    /// passing to every kernel.
    static DIVISIBLE: Cell<bool> = const { Cell::new(false) };
}

/// Runs an evaluation of this many rows.
pub(crate) fn with_rows<T>(rows: usize, evaluate: impl FnOnce() -> T) -> T {
    let outer = DIVISIBLE.replace(rows > 1);
    let result = evaluate();
    DIVISIBLE.set(outer);
    result
}

impl Fault {
    #[cold]
    pub(crate) fn thrown(name: &str, message: impl std::fmt::Display) -> Self {
        Self(Box::new((Diagnostic::error(format!("{name}: {message}")), Class::Thrown)))
    }

    #[cold]
    pub(crate) fn out_of_range(message: impl std::fmt::Display) -> Self {
        Self::thrown("ArgumentOutOfRangeException", message)
    }

    #[cold]
    pub(crate) fn argument(message: impl std::fmt::Display) -> Self {
        Self::thrown("ArgumentException", message)
    }

    #[cold]
    pub(crate) fn overflow() -> Self {
        Self::thrown("OverflowException", "Arithmetic operation resulted in an overflow.")
    }

    #[cold]
    pub(crate) fn unsupported(feature: impl Into<String>) -> Self {
        Diagnostic::unsupported(feature).into()
    }

    /// Quotes the value that caused the fault.
    #[cold]
    pub(crate) fn on(mut self, value: &str) -> Self {
        self.0.0.message += &format!(" The value is \"{}\".", excerpt(value));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.0.help = Some(help.into());
        self
    }

    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.0.span.get_or_insert(span);
        self
    }

    pub(crate) fn class(&self) -> Class {
        self.0.1
    }

    #[cold]
    fn too_large(limit: &Limit, alone: bool) -> Self {
        let class = if alone { Class::Fatal } else { Class::Crowded };
        Self(Box::new((limit.exceeded("this value is too large"), class)))
    }
}

/// Checks the bytes of one value, and of its batch so far, against the `value-size` limit.
#[inline]
pub(crate) fn check_bytes(value: usize, batch: usize) -> Result<()> {
    let alone = value > VALUE_BYTES.max;
    let crowded = batch > SHARED_BYTES && (batch > BATCH_BYTES || DIVISIBLE.get());
    if alone || crowded { Err(Fault::too_large(&VALUE_BYTES, alone)) } else { Ok(()) }
}

/// Checks the items in a batch's lists against the `value-size` limit.
#[inline]
pub(crate) fn check_items(batch: usize) -> Result<()> {
    let crowded = batch > SHARED_ITEMS && (batch > VALUE_ITEMS.max || DIVISIBLE.get());
    if crowded { Err(Fault::too_large(&VALUE_ITEMS, false)) } else { Ok(()) }
}

impl From<Exception> for Fault {
    #[cold]
    fn from(exception: Exception) -> Self {
        Self::thrown(exception.name, exception.message)
    }
}

impl From<Diagnostic> for Fault {
    #[cold]
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new((diagnostic, Class::Fatal)))
    }
}

/// Arrow's selection kernels fail only when 32-bit offsets overflow.
impl From<arrow_schema::ArrowError> for Fault {
    #[cold]
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::too_large(&VALUE_ITEMS, false).help(error.to_string())
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.0.0
    }
}
