//! What a scalar expression can name at its place in a script.

use towada_ir::{Diagnostic, Expr, Result, Settings, Span};

use super::{Compiler, already_reported};
use crate::csharp::{Binder, Environment, Imports, Typed, is_known_root};
use crate::query::{Calls, Scope};
use crate::syntax::ast::{self, Aggregate, Name, Path};

#[derive(Clone, Copy)]
pub(crate) struct Names<'c> {
    pub(crate) compiler: &'c Compiler<'c>,
    /// The columns, in a query.
    pub(crate) scope: Option<&'c Scope>,
    /// Select items that hide the columns of their names, in `ORDER BY`.
    pub(crate) items: Option<(&'c Scope, &'c [Expr])>,
    /// Where aggregates and windows are collected, if they may be used.
    pub(crate) calls: Option<&'c Calls>,
    pub(crate) in_join: bool,
}

impl Names<'_> {
    pub(crate) fn binder(&self) -> Binder<'_> {
        Binder::new(self)
    }
}

impl Environment for Names<'_> {
    fn settings(&self) -> &Settings {
        &self.compiler.options.settings
    }

    fn imports(&self) -> &Imports {
        self.compiler.imports()
    }

    fn is_rowset(&self, name: &str) -> bool {
        self.scope.is_some_and(|scope| scope.has_rowset(name))
    }

    fn column(&self, rowset: Option<&Name>, name: &Name) -> Result<Option<Expr>> {
        if let Some((scope, items)) = self.items.filter(|_| rowset.is_none())
            && let Some(index) = scope.find(None, name)?
        {
            return Ok(Some(items[index].clone()));
        }
        let Some(scope) = self.scope else { return Ok(None) };
        if scope.is_unknown() && !is_known_root(&name.text) && !self.compiler.user_names.contains(&name.text) {
            return Err(already_reported());
        }
        Ok(scope.find(rowset, name)?.map(|index| scope.column(index, name.span)))
    }

    fn unknown_column(&self, rowset: Option<&Name>, name: &Name) -> Diagnostic {
        let variable = format!("@{name}");
        let mut error = match self.scope {
            Some(scope) => scope.unknown_column(rowset, name),
            None => Diagnostic::error(format!("`{name}` is not defined here")).at(name.span),
        };
        if rowset.is_none() && self.compiler.frame.variables.contains_key(variable.as_str()) {
            error.help.get_or_insert(format!("did you mean the variable `{variable}`?"));
        }
        error
    }

    fn variable(&self, name: &Name) -> Result<Typed> {
        self.compiler.scalar(name).map_err(|error| error.at(name.span))
    }

    fn aggregate(&self, call: &Aggregate, span: Span) -> Result<Expr> {
        let Some(calls) = self.calls else {
            let cure = match call.over {
                Some(_) => "select it as a column, and use that column in the next statement",
                None => "aggregates belong in SELECT and HAVING",
            };
            return Err(Diagnostic::error(format!("{} cannot be used here", call.name)).help(cure));
        };
        calls.bind(self, call, span)
    }

    fn file_property(&self, function: &Name, path: &str) -> Result<Expr> {
        self.compiler.file_property(function, path)
    }

    fn partition_exists(&self, table: &Path, values: &[ast::Expr], span: Span) -> Result<Expr> {
        self.compiler.partition_exists(table, values, span)
    }

    fn compares_bytes(&self) -> bool {
        self.in_join
    }
}

impl Compiler<'_> {
    pub(crate) fn names<'c>(&'c self, scope: Option<&'c Scope>) -> Names<'c> {
        Names { compiler: self, scope, items: None, calls: None, in_join: false }
    }
}
