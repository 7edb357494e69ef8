//! Functions, procedures, packages, views and table types. Each use of a body binds it afresh, within the limits.

use std::cell::Cell;
use std::sync::Arc;

use towada_ir::catalog::CodeKind;
use towada_ir::{Column, Diagnostic, NodeId, Result, Span, closest, limits};

use super::catalog::{Body, check_body, code_noun};
use super::variable::Binding;
use super::{Compiler, Frame, already_reported, suggesting};
use crate::csharp::{Ty, converted};
use crate::query::check_names;
use crate::syntax::ast::{
    self, Call, ColumnDefinition, DeclaredType, Definition, ExprKind, Name, Path, Routine, SuffixKind, TypeKind,
};

/// What a parameter or a result takes.
enum Shape {
    Scalar(Ty),
    Rows(Vec<Column>),
}

/// What has been inlined so far.
#[derive(Default)]
pub(super) struct Expansion {
    total: Cell<Cost>,
    views: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    calls: usize,
    bytes: usize,
    /// The longest chain of lambdas that call each other.
    pub(super) depth: usize,
}

impl Expansion {
    pub(super) fn begin(&self) -> Cost {
        self.total.replace(Cost { depth: 0, ..self.total.get() })
    }

    /// The cost of one use of the lambda at `span`, which was bound since `before`.
    pub(super) fn cost_since(&self, before: Cost, span: Span) -> Cost {
        let now = self.total.get();
        Cost {
            calls: now.calls - before.calls + 1,
            bytes: now.bytes - before.bytes + span.range().len(),
            depth: now.depth + 1,
        }
    }
}

impl Compiler<'_> {
    pub(super) fn spend(&self, cost: Cost, span: Span) -> Result<()> {
        let before = self.expansion.total.get();
        let total = Cost {
            calls: before.calls + cost.calls,
            bytes: before.bytes + cost.bytes,
            depth: before.depth.max(cost.depth),
        };
        self.expansion.total.set(total);
        self.within(&limits::EXPANDED_CALLS, total.calls, "this script's calls multiply", span)?;
        self.within(&limits::EXPANDED_TEXT, total.bytes, "this script's calls multiply", span)
    }

    fn within(&self, limit: &limits::Limit, amount: usize, what: impl std::fmt::Display, span: Span) -> Result<()> {
        if amount > limit.max {
            self.report.stop(limit.exceeded(what).at(span));
        }
        if self.report.is_stopped() { Err(already_reported()) } else { Ok(()) }
    }

    pub(super) fn define(&mut self, name: &Name, definition: &Arc<Definition>) -> Result<()> {
        if !self.remember(name, definition) {
            return Err(Diagnostic::error(format!("{name} is already declared")).at(name.span));
        }
        check_body(definition)
    }

    /// Whether the name was free, or already this definition's, as when a body that declares it is called again.
    pub(super) fn remember(&self, name: &Name, definition: &Arc<Definition>) -> bool {
        let body = Body { definition: definition.clone(), home: self.frame.home.clone(), in_catalog: false };
        let mut definitions = self.frame.definitions.borrow_mut();
        Arc::ptr_eq(&definitions.entry(name.text.clone()).or_insert(body).definition, definition)
    }

    /// What `DECLARE` has given this name. `kind` is what the script takes it for.
    fn declared(&self, name: &Path, kind: &str) -> Result<Body> {
        let definitions = self.frame.definitions.borrow();
        definitions.get(&name.last().text).cloned().ok_or_else(|| {
            let near = closest(&name.last().text, definitions.keys().map(|name| &**name));
            suggesting(Diagnostic::error(format!("there is no {kind} {name}")).at(name.span), near)
        })
    }

    fn body(&self, name: &Path, kind: CodeKind) -> Result<Body> {
        if name.is_variable() { self.declared(name, code_noun(kind)) } else { self.stored_body(name, kind) }
    }

    /// A rowset variable, a view or a table.
    pub(crate) fn named_rowset(&mut self, name: &Path) -> Result<NodeId> {
        if !name.is_variable() {
            return self.stored_rowset(name);
        }
        let last = name.last();
        let declared = self.frame.definitions.borrow().get(&last.text).cloned();
        match declared.filter(|_| !self.frame.variables.contains_key(&last.text)) {
            Some(body) => self.view(&body, name),
            None => self.rowset_variable(last),
        }
    }

    pub(super) fn view(&mut self, body: &Body, name: &Path) -> Result<NodeId> {
        let Definition::View(query) = &*body.definition else { return Err(misused(name, "a table or a view")) };
        let too_deep = format_args!("the view {name} nests too deeply");
        self.within(&limits::VIEW_DEPTH, self.expansion.views + 1, too_deep, name.span)?;
        self.spend(Cost { calls: 1, bytes: query.span.range().len(), depth: 0 }, name.span)?;
        self.expansion.views += 1;
        let frame = Frame { depth: self.frame.depth.max(1), ..self.callee(body) };
        let rowset = self.inline(query.span, name.span, |this| this.in_frame(frame, |this| this.query(query)).0);
        self.expansion.views -= 1;
        rowset
    }

    pub(crate) fn call_function(&mut self, call: &Call) -> Result<Vec<NodeId>> {
        let body = self.body(&call.name, CodeKind::Function)?;
        let Definition::Function(routine) = &*body.definition else { return Err(misused(&call.name, "a function")) };
        self.inline(routine.span, call.span, |this| {
            let frame = this.arguments(&body, routine, call)?;
            this.in_frame(frame, |this| this.results(routine)).0
        })
    }

    fn results(&mut self, function: &Routine) -> Result<Vec<NodeId>> {
        // The types are named outside the body, so a `USE` in it does not bear on them.
        let shapes = function.results.iter().map(|(_, ty)| ty.as_ref().map(|ty| self.shape(ty)).transpose());
        let shapes: Vec<_> = shapes.collect();
        self.frame.results = function.results.iter().map(|result| result.0.text.clone()).collect();
        self.run(&function.body);
        let result = |((name, _), shape): (&(Name, _), Result<Option<Shape>>)| {
            if self.report.is_stopped() {
                return Err(already_reported());
            }
            let node = self
                .rowset_variable(name)
                .map_err(|error| error.help("a function's result is the last value that it gives this name"))?;
            match shape? {
                Some(Shape::Rows(columns)) => self.conformed(node, &columns, name.span),
                Some(Shape::Scalar(_)) => Err(Diagnostic::error("a function returns a table type").at(name.span)),
                None => Ok(node),
            }
        };
        function.results.iter().zip(shapes).map(result).collect()
    }

    pub(super) fn call_procedure(&mut self, call: &Call) -> Result<()> {
        let body = self.body(&call.name, CodeKind::Procedure)?;
        let Definition::Procedure(routine) = &*body.definition else { return Err(misused(&call.name, "a procedure")) };
        self.inline(routine.span, call.span, |this| {
            let frame = this.arguments(&body, routine, call)?;
            this.in_frame(frame, |this| this.run(&routine.body));
            Ok(())
        })
    }

    /// Makes a package's variables visible as `alias.@name`.
    pub(super) fn import(&mut self, call: &Call, alias: Option<&Name>) -> Result<()> {
        let alias = alias.unwrap_or(call.name.last());
        // A package may export assemblies. Until it has been read, its variables are unknown too.
        let had_user_code = std::mem::replace(&mut self.frame.imports.user_code, true);
        self.frame.variables.insert(alias.text.clone(), Binding::Failed);
        let body = self.body(&call.name, CodeKind::Package)?;
        let Definition::Package(routine) = &*body.definition else { return Err(misused(&call.name, "a package")) };
        self.inline(routine.span, call.span, |this| {
            let frame = Frame { exports: Some(Vec::new()), ..this.arguments(&body, routine, call)? };
            let (_, mut package) = this.in_frame(frame, |this| this.run(&routine.body));
            for name in package.exports.unwrap_or_default() {
                let Some(mut binding) = package.variables.remove(&name) else { continue };
                if let (Binding::Delegate(value, _), false) = (&mut binding, this.report.sources.is_stored(call.span)) {
                    this.report.sources.move_expr(&mut value.expr);
                }
                this.frame.variables.insert(format!("{alias}.{name}").into(), binding);
            }
            this.frame.variables.remove(&alias.text);
            this.frame.imports.user_code = had_user_code || package.imports.user_code;
            Ok(())
        })
    }

    /// Compiles one use of the text at `body`. If that is a stored text, all that comes of it points to the `call`.
    fn inline<T>(&mut self, body: Span, call: Span, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let sources = &self.report.sources;
        if sources.is_stored(call) || !sources.is_stored(body) {
            return compile(self);
        }
        let (outer, nodes, outputs) = (sources.call.replace(call), self.job.nodes.len(), self.job.outputs.len());
        let result = compile(self);
        let (result, sources) = (self.report.note(result, call), &self.report.sources);
        self.job.nodes[nodes..].iter_mut().for_each(|node| sources.move_node(node));
        self.job.outputs[outputs..].iter_mut().for_each(|output| sources.move_output(output));
        sources.call.set(outer);
        result
    }

    pub(super) fn is_from_absent_package(&self, name: &Name) -> bool {
        name.text.split_once(".@").is_some_and(|(package, _)| self.frame.variables.contains_key(package))
    }

    fn callee(&self, body: &Body) -> Frame {
        let frame = Frame::new(body.home.clone(), self.frame.depth + 1);
        if body.in_catalog {
            return frame;
        }
        Frame { imports: self.frame.imports.clone(), definitions: self.frame.definitions.clone(), ..frame }
    }

    /// Runs `body` in `frame`, and gives the frame back.
    fn in_frame<T>(&mut self, frame: Frame, body: impl FnOnce(&mut Self) -> T) -> (T, Frame) {
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = body(self);
        (result, std::mem::replace(&mut self.frame, caller))
    }

    /// The frame of a call, with its parameters bound.
    fn arguments(&mut self, body: &Body, routine: &Routine, call: &Call) -> Result<Frame> {
        let mut frame = self.callee(body);
        self.within(
            &limits::FUNCTION_DEPTH,
            frame.depth,
            format_args!("the call of {} nests too deeply", call.name),
            call.span,
        )?;
        self.spend(Cost { calls: 1, bytes: routine.span.range().len(), depth: 0 }, call.span)?;
        if call.arguments.len() > routine.parameters.len() {
            let message =
                format!("{} takes {} arguments, not {}", call.name, routine.parameters.len(), call.arguments.len());
            return Err(Diagnostic::error(message).at(call.span));
        }
        for (index, parameter) in routine.parameters.iter().enumerate() {
            let shape;
            (shape, frame) = self.in_frame(frame, |this| this.shape(&parameter.ty));
            let shape = shape?;
            let given =
                call.arguments.get(index).filter(|given| !matches!(given.value.kind, ExprKind::DefaultArgument));
            let binding = match (given, &parameter.default) {
                (Some(ast::Argument { name: Some(name), .. }), _) => {
                    return Err(Diagnostic::error("these arguments go by position, not by name").at(name.span));
                }
                (Some(argument), _) => self.argument(&shape, &argument.value)?,
                (None, Some(default)) => {
                    let binding;
                    (binding, frame) = self.in_frame(frame, |this| this.argument(&shape, default));
                    binding?
                }
                (None, None) => {
                    return Err(
                        Diagnostic::error(format!("{} needs a value for {}", call.name, parameter.name)).at(call.span)
                    );
                }
            };
            frame.variables.insert(parameter.name.text.clone(), binding);
        }
        Ok(frame)
    }

    fn argument(&mut self, shape: &Shape, value: &ast::Expr) -> Result<Binding> {
        match shape {
            Shape::Scalar(ty) => self.binding(value, Some(ty), false),
            Shape::Rows(columns) => {
                let node = self.rowset_argument(value)?;
                self.conformed(node, columns, value.span).map(Binding::Rowset)
            }
        }
    }

    /// The parser reads every argument as a scalar, so a rowset arrives as a name or a call.
    fn rowset_argument(&mut self, value: &ast::Expr) -> Result<NodeId> {
        let path =
            |expr: &ast::Expr| Some(Path { parts: expr.dotted()?.into_iter().cloned().collect(), span: expr.span });
        if let Some(name) = path(value.without_parentheses()) {
            return self.named_rowset(&name);
        }
        if let ExprKind::Postfix(head, suffixes) = &value.kind
            && let Some((ast::Suffix { kind: SuffixKind::Call(arguments), .. }, members)) = suffixes.split_last()
            && let Some(name) =
                path(&ast::Expr { kind: ExprKind::Postfix(head.clone(), members.to_vec()), span: value.span })
        {
            return self.single_result(&Call { name, arguments: arguments.clone(), span: value.span });
        }
        Err(Diagnostic::error("this argument must be a rowset").at(value.span))
    }

    pub(crate) fn single_result(&mut self, call: &Call) -> Result<NodeId> {
        match self.call_function(call)?[..] {
            [node] => Ok(node),
            _ => Err(Diagnostic::error(format!("{} gives several rowsets", call.name))
                .at(call.span)
                .help("name each: `(@a, @b) = ...`")),
        }
    }

    /// A name that is no column's type may be a table type's, even if the library has it too, as it has `Match`.
    fn shape(&self, ty: &DeclaredType) -> Result<Shape> {
        let named = match ty {
            DeclaredType::Table(columns) => return self.columns(columns).map(Shape::Rows),
            DeclaredType::Named(named) => named,
        };
        let scalar = self.imports().resolve(named);
        if let TypeKind::Named(path, arguments) = &named.kind
            && arguments.is_empty()
            && !matches!(scalar, Ok(Ty::Scalar(_)))
        {
            let is_absent = !self.imports().user_code && scalar.as_ref().is_err_and(|error| error.help.is_none());
            if path.is_variable() || is_absent || self.is_stored_type(path)? {
                return self.named_table_type(path).map(Shape::Rows);
            }
        }
        scalar.map(Shape::Scalar)
    }

    pub(crate) fn named_table_type(&self, name: &Path) -> Result<Vec<Column>> {
        if !name.is_variable() {
            return self.stored_type(name);
        }
        match &*self.declared(name, "table type")?.definition {
            Definition::TableType(columns) => self.columns(columns),
            _ => Err(misused(name, "a table type")),
        }
    }

    pub(super) fn columns(&self, columns: &[ColumnDefinition]) -> Result<Vec<Column>> {
        check_names(columns.iter().map(|column| (&column.name.text, column.name.span)))?;
        columns.iter().map(|column| self.column(&column.name, &column.ty)).collect()
    }

    pub(crate) fn column(&self, name: &Name, ty: &ast::TypeName) -> Result<Column> {
        Ok(Column::new(name.text.clone(), self.imports().resolve(ty)?.column().map_err(|error| error.at(ty.span))?))
    }

    /// A rowset as a declared table type, whose names it must have and whose types it must convert to.
    fn conformed(&mut self, node: NodeId, declared: &[Column], span: Span) -> Result<NodeId> {
        let actual = &self.job[node].columns;
        if actual.len() != declared.len() {
            return Err(Diagnostic::error(format!(
                "this rowset has {} columns, but its type has {}",
                actual.len(),
                declared.len()
            ))
            .at(span));
        }
        let item = |(index, (found, wanted)): (usize, (&Column, &Column))| {
            let value = converted(crate::csharp::Typed::of(self.job.column(node, index, span)), &Ty::of(&wanted.ty));
            let message = || {
                format!(
                    "this rowset has the column `{} {}` where its type has `{} {}`",
                    found.name, found.ty, wanted.name, wanted.ty
                )
            };
            let value = value
                .ok()
                .filter(|_| found.name == wanted.name)
                .ok_or_else(|| Diagnostic::error(message()).at(span))?;
            Ok((wanted.name.clone(), value.expr))
        };
        let items = actual.iter().zip(declared).enumerate().map(item).collect::<Result<_>>()?;
        Ok(self.job.project(node, items, span))
    }
}

fn misused(name: &Path, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("{name} is not {wanted}")).at(name.span)
}
