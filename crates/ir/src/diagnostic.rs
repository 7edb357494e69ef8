//! What towada tells a user when something is wrong. Libraries build diagnostics; only the binary prints them.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// An error or warning: what is wrong, where, and what to try.
///
/// The text may hold control characters from a script or its data. Whoever shows it escapes them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub cause: Cause,
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
}

/// Who can mend a fault. The text is a short label, the same for every fault of one kind, to count them by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// The script or its data is wrong.
    Fault,
    /// The script stopped itself.
    Raised,
    /// The script is sound, but the user must supply something: `"an assembly"`, `"a table"`.
    Needs(String),
    /// The script uses a feature that towada does not have.
    Unsupported(String),
}

/// A range of bytes in the script's UTF-8 text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span that covers both.
    #[must_use]
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, cause: Cause::Fault, message: message.into(), span: None, help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Refuses a feature by name.
    pub fn unsupported(feature: impl Into<String>) -> Self {
        let feature = feature.into();
        let message = format!("towada does not support {feature}");
        Self { cause: Cause::Unsupported(feature), ..Self::error(message) }
    }

    /// An error that goes away once the user supplies `what`.
    pub fn needs(what: impl Into<String>, message: impl Into<String>) -> Self {
        Self { cause: Cause::Needs(what.into()), ..Self::error(message) }
    }

    /// A failed system call: `action` is a verb such as `"read"`.
    pub fn io(action: &str, path: impl fmt::Display, error: &std::io::Error) -> Self {
        let failure = Self::error(format!("cannot {action} {path}: {error}"));
        if error.to_string().starts_with("Too many open files") {
            return failure.help("there are too few file descriptors to go on; raise `ulimit -n` to 256 or more");
        }
        failure
    }

    /// Places the diagnostic, unless it already has a more exact place.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// A user's value, cut to a length that a message can quote.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = excerpt(name).to_lowercase();
    let tolerance = name.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance && distance < name.chars().count())
        .min()
        .map(|(_, candidate)| candidate)
}
