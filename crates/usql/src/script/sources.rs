//! The texts that spans point into: the script, then the stored definitions that it uses.
//!
//! Only spans of the script may leave the front end. A place in a stored text is reported, and kept in the job, as the
//! call in the script that led there.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use towada_ir::{Destination, Diagnostic, Expr, Node, Operator, Output, ScanSource, Span, excerpt};

use crate::syntax::ast::Statement;

pub(crate) struct Sources {
    text: RefCell<String>,
    script_end: usize,
    /// Where each stored text starts, and what it defines.
    stored: RefCell<Vec<(usize, String)>>,
    /// The innermost call being compiled that is written in the script.
    pub(super) call: Cell<Span>,
}

impl Sources {
    pub(super) fn new(script: &str) -> Self {
        // The line break keeps a span at the very end of the script apart from the first stored text.
        let text = RefCell::new(format!("{script}\n"));
        Self { text, script_end: script.len(), stored: RefCell::default(), call: Cell::default() }
    }

    pub(super) fn is_stored(&self, span: Span) -> bool {
        span.end as usize > self.script_end
    }

    pub(super) fn text(&self, span: Span) -> Arc<str> {
        self.text.borrow()[span.range()].into()
    }

    /// Parses a stored text. `title` is a phrase such as "the view `V`".
    pub(super) fn parse(&self, title: String, code: &str) -> (Vec<Statement>, Vec<Diagnostic>) {
        let mut text = self.text.borrow_mut();
        let start = text.len();
        self.stored.borrow_mut().push((start, title));
        text.push_str(code);
        crate::syntax::parse_from(&text, start)
    }

    /// Moves a diagnostic of a stored text to the call, and has it say where it was.
    pub(super) fn in_script(&self, diagnostic: Diagnostic) -> Diagnostic {
        let Some(span) = diagnostic.span.filter(|span| self.is_stored(*span)) else { return diagnostic };
        let (text, stored, at) = (self.text.borrow(), self.stored.borrow(), span.start as usize);
        let next = stored.partition_point(|entry| entry.0 <= at).max(1);
        let (start, title) = &stored[next - 1];
        let own = &text[*start..stored.get(next).map_or(text.len(), |entry| entry.0)];
        let line = own[..at.saturating_sub(*start)].matches('\n').count();
        let quoted = format!("that line is `{}`", excerpt(own.lines().nth(line).unwrap_or_default().trim()));
        Diagnostic {
            message: format!("in line {} of {title}: {}", line + 1, diagnostic.message),
            span: Some(self.call.get()),
            help: Some(diagnostic.help.map_or(quoted.clone(), |help| format!("{help} ({quoted})"))),
            ..diagnostic
        }
    }

    fn move_span(&self, span: &mut Span) {
        if self.is_stored(*span) {
            *span = self.call.get();
        }
    }

    pub(super) fn move_expr(&self, expr: &mut Expr) {
        self.move_span(&mut expr.span);
        expr.args.iter_mut().for_each(|arg| self.move_expr(arg));
    }

    pub(super) fn move_node(&self, node: &mut Node) {
        self.move_span(&mut node.span);
        match &mut node.operator {
            Operator::Scan(scan) => {
                if let ScanSource::Paths(paths) = &mut scan.source {
                    paths.iter_mut().for_each(|path| self.move_span(&mut path.span));
                }
            }
            Operator::Project(items) => items.iter_mut().for_each(|item| self.move_expr(item)),
            Operator::Filter(predicate) => self.move_expr(predicate),
            Operator::Aggregate { calls, .. } => calls.iter_mut().for_each(|call| self.move_span(&mut call.span)),
            Operator::Window(window) => window.calls.iter_mut().for_each(|call| self.move_span(&mut call.span)),
            Operator::Values(_) | Operator::Explode(_) | Operator::Join(_) | Operator::Union | Operator::Limit(_) => {}
        }
    }

    pub(super) fn move_output(&self, output: &mut Output) {
        self.move_span(&mut output.span);
        if let Destination::Files(path) = &mut output.destination {
            self.move_span(&mut path.span);
        }
    }
}
