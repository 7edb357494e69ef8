//! Runs a script's statements in order, at compile time, and builds its job as it goes.

mod assembly;
mod catalog;
mod environment;
mod report;
mod routine;
mod sources;
mod system;
mod variable;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use catalog::absent_object;
use catalog::{Body, Home};
pub(crate) use environment::Names;
use foldhash::{HashMap, HashSet};
pub(crate) use report::{Report, already_reported, suggesting};
use towada_ir::{Diagnostic, Host, Job, NodeId, Result, Severity, Value};
use variable::Binding;

use crate::Options;
use crate::csharp::{Imports, Ty};
use crate::syntax::ast::{Action, Creation, Expr, Name, Query, QueryKind, Statement, StatementKind};

pub(crate) fn lower(
    source: &str,
    statements: &[Statement],
    options: &Options,
    host: &dyn Host,
) -> (Job, Vec<Diagnostic>) {
    let user_names = assembly::declared_names(options.code_behind.as_deref().unwrap_or_default());
    let mut frame = Frame::new(Home::new(options.database.as_deref()), 0);
    frame.imports.user_code = !user_names.is_empty();
    let mut compiler = Compiler {
        options,
        host,
        job: Job::default(),
        report: Report::new(source),
        frame,
        catalog: catalog::State::default(),
        assemblies: HashSet::default(),
        user_names,
        switches: system::Switches::new(),
        expansion: routine::Expansion::default(),
        parameters_read: RefCell::default(),
        assigned: Vec::new(),
        written: HashSet::default(),
    };
    compiler.run(statements);
    compiler.switches.apply(&mut compiler.job);
    if !compiler.report.has_errors() {
        compiler.warn_of_unused();
    }
    (compiler.job, compiler.report.into_diagnostics())
}

pub(crate) struct Compiler<'a> {
    pub(crate) options: &'a Options,
    pub(crate) host: &'a dyn Host,
    pub(crate) job: Job,
    pub(crate) report: Report,
    frame: Frame,
    catalog: catalog::State,
    /// Those that the script creates.
    assemblies: HashSet<Arc<str>>,
    /// The namespaces and types of the code-behind.
    user_names: HashSet<Arc<str>>,
    switches: system::Switches,
    expansion: routine::Expansion,
    parameters_read: RefCell<HashSet<String>>,
    /// Each rowset that the script itself names, outside any body.
    assigned: Vec<(Name, NodeId)>,
    /// The paths of the outputs so far.
    pub(crate) written: HashSet<String>,
}

/// The names of the script, or of one call of a body.
struct Frame {
    variables: HashMap<Arc<str>, Binding>,
    /// The functions, procedures, views and table types from `DECLARE`, shared with the calls of those.
    definitions: Rc<RefCell<HashMap<Arc<str>, Body>>>,
    /// The variables that are exported, if this is a package.
    exports: Option<Vec<Arc<str>>>,
    /// The names of the results, if this is a function.
    results: Vec<Arc<str>>,
    imports: Imports,
    home: Home,
    /// How many calls enclose this one.
    depth: usize,
}

impl Frame {
    fn new(home: Home, depth: usize) -> Self {
        let (variables, definitions, results, imports) = Default::default();
        Self { variables, definitions, exports: None, results, imports, home, depth }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Return,
}

impl Compiler<'_> {
    fn run(&mut self, statements: &[Statement]) -> Flow {
        for statement in statements {
            if self.report.is_stopped() {
                return Flow::Return;
            }
            if self.frame.depth == 0 {
                self.report.sources.call.set(statement.span);
            }
            match self.statement(statement) {
                Ok(Flow::Next) => {}
                Ok(Flow::Return) => return Flow::Return,
                Err(error) => {
                    self.report.add(error.at(statement.span));
                    self.spoil(statement);
                }
            }
        }
        Flow::Next
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow> {
        match &statement.kind {
            StatementKind::Assign(targets, query) => self.assign(targets, query)?,
            StatementKind::Declare(declare) => self.declare(declare)?,
            StatementKind::Define(name, definition) => self.define(name, definition)?,
            StatementKind::If(arms, otherwise) => {
                for (condition, body) in arms {
                    if self.constant(condition, &Ty::BOOL)? == Value::Bool(true) {
                        return Ok(self.run(body));
                    }
                }
                return Ok(self.run(otherwise));
            }
            StatementKind::Raise(severity, message) => {
                let message = towada_ir::excerpt(&self.text(message)?);
                match severity {
                    Severity::Warning => self.report.add(Diagnostic::warning(message).at(statement.span)),
                    Severity::Error => {
                        let error = Diagnostic::error(format!("the script raises an error: {message}"));
                        self.report.stop(Diagnostic { cause: towada_ir::Cause::Raised, ..error }.at(statement.span));
                    }
                }
            }
            StatementKind::Set(name, value) => self.set(name, value)?,
            StatementKind::UseDatabase(name) => self.use_database(name)?,
            StatementKind::UseSchema(name) => self.use_schema(name)?,
            StatementKind::Using { alias: Some(alias), target } => {
                self.frame.imports.aliases.insert(alias.text.clone(), target.clone());
            }
            StatementKind::Using { alias: None, .. } => {}
            StatementKind::Output(output) => self.output(output, statement.span)?,
            StatementKind::Call(call) => self.call_procedure(call)?,
            StatementKind::Return if self.frame.depth == 0 => {
                return Err(Diagnostic::error("RETURN belongs in a function or a procedure"));
            }
            StatementKind::Return => return Ok(Flow::Return),
            StatementKind::Reference { system, assembly, .. } => self.reference(assembly, *system)?,
            StatementKind::Deploy(paths) => paths.iter().try_for_each(|path| self.deploy(path))?,
            StatementKind::Import(call, alias) => self.import(call, alias.as_ref())?,
            StatementKind::Catalog(catalog) => self.catalog_statement(catalog, statement.span)?,
        }
        Ok(Flow::Next)
    }

    fn assign(&mut self, targets: &[Name], query: &Query) -> Result<()> {
        let rowsets = match &query.kind {
            QueryKind::Call(call) => self.call_function(call)?,
            _ => vec![self.query(query)?],
        };
        if rowsets.len() != targets.len() {
            let message = format!("this gives {} rowsets, but {} are named", rowsets.len(), targets.len());
            return Err(Diagnostic::error(message).at(query.span));
        }
        for (name, node) in targets.iter().zip(rowsets) {
            if matches!(self.frame.variables.get(&name.text), Some(Binding::Scalar(_) | Binding::Delegate(..))) {
                if !self.frame.results.contains(&name.text) {
                    let error = Diagnostic::error(format!("{name} is a scalar variable, which cannot change"));
                    return Err(error.at(name.span));
                }
                // The service allowed this until 2018.
                let warning =
                    Diagnostic::warning(format!("the result {name} hides the scalar of that name from here on"));
                self.report.add(warning.at(name.span).help("rename one of them"));
            }
            self.frame.variables.insert(name.text.clone(), Binding::Rowset(node));
            if self.frame.depth == 0 && targets.len() == 1 {
                self.assigned.push((name.clone(), node));
            }
        }
        Ok(())
    }

    /// Marks the names that a failed statement would have made, so that their uses report nothing more.
    fn spoil(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Assign(targets, _) => {
                self.frame.variables.extend(targets.iter().map(|name| (name.text.clone(), Binding::Failed)));
            }
            StatementKind::Declare(declare) => {
                self.frame.variables.entry(declare.name.text.clone()).or_insert(Binding::Failed);
            }
            StatementKind::Define(name, definition) => _ = self.remember(name, definition),
            StatementKind::Catalog(statement) => {
                if let Action::Create(Creation::Table(_) | Creation::ExternalTable { .. } | Creation::Definition(_)) =
                    statement.action
                {
                    self.spoil_object(&statement.name);
                }
            }
            StatementKind::If(arms, otherwise) => {
                arms.iter().flat_map(|arm| &arm.1).chain(otherwise).for_each(|inner| self.spoil(inner));
            }
            _ => {}
        }
    }

    fn warn_of_unused(&self) {
        let readers = self.job.reader_counts();
        for (name, _) in self.assigned.iter().filter(|(_, node)| readers[node.0] == 0) {
            let warning = Diagnostic::warning(format!("{name} reaches no output, so it is not computed"));
            self.report.add(warning.at(name.span));
        }
        for (name, _) in &self.options.parameters {
            if !self.parameters_read.borrow().contains(name.as_str()) {
                let warning =
                    Diagnostic::warning(format!("the parameter `{}` has no effect", towada_ir::excerpt(name)));
                self.report.add(warning.help("-p sets a variable that is declared EXTERNAL, or used but not declared"));
            }
        }
    }

    /// The value of a string expression that must be known at compile time.
    pub(crate) fn text(&self, expr: &Expr) -> Result<Arc<str>> {
        match self.constant(expr, &Ty::STRING)? {
            Value::String(text) => Ok(text),
            _ => Err(Diagnostic::error("this string cannot be null").at(expr.span)),
        }
    }

    /// The value of a number of rows.
    pub(crate) fn count(&self, expr: &Expr) -> Result<u64> {
        let count = self.constant(expr, &Ty::LONG)?.as_i64().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| Diagnostic::error("a number of rows cannot be negative").at(expr.span))
    }

    /// The value of a number from 0 to 1.
    pub(crate) fn fraction(&self, expr: &Expr) -> Result<f64> {
        match self.constant(expr, &Ty::DOUBLE)? {
            Value::Real(value) if (0.0..=1.0).contains(&value.get()) => Ok(value.get()),
            _ => Err(Diagnostic::error("this must be a fraction from 0 to 1").at(expr.span)),
        }
    }

    pub(crate) fn constant(&self, expr: &Expr, ty: &Ty) -> Result<Value> {
        self.names(None).binder().value_as(expr, ty)
    }

    pub(crate) fn imports(&self) -> &Imports {
        &self.frame.imports
    }
}
