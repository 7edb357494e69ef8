//! Collects diagnostics, each fault once.

use std::cell::{Cell, RefCell};

use foldhash::HashSet;
use towada_ir::{Cause, Diagnostic, Result, Span};

use super::sources::Sources;

/// How many diagnostics of one severity and cause are kept. Each cause has its own allowance, so none is crowded out.
const MOST_PER_CAUSE: usize = 100;

/// Compiling stops after this many errors of all causes, since the search for a hint is not free.
const MOST_ERRORS: usize = 2000;

/// The error of something that fails only because of a fault that has been reported.
pub(crate) fn already_reported() -> Diagnostic {
    Diagnostic::error(String::new())
}

/// Adds the name that was probably meant, if there is one.
pub(crate) fn suggesting(error: Diagnostic, near: Option<&str>) -> Diagnostic {
    Diagnostic { help: near.map(|near| format!("did you mean `{near}`?")), ..error }
}

pub(crate) struct Report {
    pub(super) sources: Sources,
    diagnostics: RefCell<Vec<Diagnostic>>,
    /// A body is bound once for each call, and would repeat its faults.
    seen: RefCell<HashSet<(Option<Span>, String)>>,
    errors: Cell<usize>,
    /// Set while binding against columns that are unknown, where a fault may be no fault.
    guessing: Cell<bool>,
    stopped: Cell<bool>,
}

impl Report {
    pub(super) fn new(script: &str) -> Self {
        let (diagnostics, seen, errors, guessing, stopped) = Default::default();
        Self { sources: Sources::new(script), diagnostics, seen, errors, guessing, stopped }
    }

    pub(crate) fn add(&self, diagnostic: Diagnostic) {
        let is_fault = diagnostic.is_error() && matches!(diagnostic.cause, Cause::Fault | Cause::Raised);
        if self.is_stopped() || (is_fault && (diagnostic.message.is_empty() || self.guessing.get())) {
            return;
        }
        self.errors.set(self.errors.get() + usize::from(diagnostic.is_error()));
        let mut kept = self.diagnostics.borrow_mut();
        let alike =
            kept.iter().filter(|other| other.severity == diagnostic.severity && other.cause == diagnostic.cause);
        let is_full = alike.count() >= MOST_PER_CAUSE;
        self.stopped.set((is_full && is_fault) || self.errors.get() >= MOST_ERRORS);
        if !is_full && self.seen.borrow_mut().insert((diagnostic.span, diagnostic.message.clone())) {
            kept.push(self.sources.in_script(diagnostic));
        }
    }

    /// Reports an error after which nothing more is compiled.
    pub(crate) fn stop(&self, error: Diagnostic) {
        self.guessing.set(false);
        self.add(error);
        self.stopped.set(true);
    }

    /// The same, for an error that has no place: it is put at the statement or call that is being compiled.
    pub(super) fn fatal(&self, error: Diagnostic) -> Diagnostic {
        self.stop(error.at(self.sources.call.get()));
        already_reported()
    }

    /// Runs `bind` only to learn what the script needs or what is unsupported in it.
    pub(crate) fn guess<T>(&self, bind: impl FnOnce() -> Result<T>, span: Span) -> Diagnostic {
        let outer = self.guessing.replace(true);
        self.note(bind(), span).ok();
        self.guessing.set(outer);
        already_reported()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    /// Reports a failure now, so that the caller can check more before it gives up.
    pub(crate) fn note<T>(&self, result: Result<T>, span: Span) -> Result<T> {
        result.map_err(|error| {
            self.add(error.at(span));
            already_reported()
        })
    }

    /// Reports every failure, and fails if there was one.
    pub(crate) fn all<T>(&self, results: impl IntoIterator<Item = Result<T>>, span: Span) -> Result<Vec<T>> {
        let results = results.into_iter().take_while(|_| !self.is_stopped());
        let noted: Vec<_> = results.map(|result| self.note(result, span)).collect();
        if self.is_stopped() { Err(already_reported()) } else { noted.into_iter().collect() }
    }

    pub(super) fn has_errors(&self) -> bool {
        self.diagnostics.borrow().iter().any(Diagnostic::is_error)
    }

    pub(super) fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics.into_inner()
    }
}
