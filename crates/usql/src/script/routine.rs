//! Functions, procedures, packages, views and table types. Each use of a body binds it afresh, within the limits.

use std::cell::Cell;
use std::sync::Arc;

use towada_ir::{Column, Diagnostic, NodeId, Result, Span, closest, limits};

use super::variable::Binding;
use super::{Compiler, Frame, absent_object, already_reported, suggesting};
use crate::csharp::{Ty, converted};
use crate::syntax::ast::{
    self, Call, ColumnDefinition, DeclaredType, Definition, ExprKind, Name, Parameter, Path, Routine, SuffixKind,
    TypeKind,
};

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
        let known = self.definitions.entry(name.text.clone()).or_insert_with(|| definition.clone());
        if Arc::ptr_eq(known, definition) {
            Ok(())
        } else {
            Err(Diagnostic::error(format!("{name} is already declared")).at(name.span))
        }
    }

    /// `kind` is what the script takes the name for.
    fn definition(&self, name: &Path, kind: &'static str) -> Result<Arc<Definition>> {
        match self.definitions.get(&name.last().text) {
            Some(definition) => Ok(definition.clone()),
            None if name.is_variable() => {
                let near = closest(&name.last().text, self.definitions.keys().map(|name| &**name));
                let error = Diagnostic::error(format!("there is no {kind} {name}")).at(name.span);
                Err(suggesting(error, near))
            }
            None => Err(absent_object(kind, name)),
        }
    }

    /// A rowset variable, a view or a table.
    pub(crate) fn named_rowset(&mut self, name: &Path) -> Result<NodeId> {
        let last = name.last();
        let definition = self.definitions.get(&last.text).filter(|_| !self.frame.variables.contains_key(&last.text));
        match definition.cloned().as_deref() {
            Some(Definition::View(query)) => {
                self.within(
                    &limits::VIEW_DEPTH,
                    self.expansion.views + 1,
                    format_args!("the view {name} nests too deeply"),
                    name.span,
                )?;
                self.spend(Cost { calls: 1, bytes: query.span.range().len(), depth: 0 }, name.span)?;
                self.expansion.views += 1;
                let frame = Frame { depth: self.frame.depth.max(1), ..self.callee() };
                let (rowset, _) = self.in_frame(frame, |compiler| compiler.query(query));
                self.expansion.views -= 1;
                rowset
            }
            Some(_) => Err(misused(name, "a table or a view")),
            None if name.is_variable() => self.rowset_variable(last),
            None => Err(self.absent_table(name)),
        }
    }

    pub(crate) fn call_function(&mut self, call: &Call) -> Result<Vec<NodeId>> {
        let definition = self.definition(&call.name, "function")?;
        let Definition::Function(routine) = &*definition else { return Err(misused(&call.name, "a function")) };
        let frame = Frame { in_function: true, ..self.arguments(routine, call)? };
        let results = |compiler: &mut Self| {
            compiler.run(&routine.body);
            let result = |(name, ty): &(Name, Option<DeclaredType>)| {
                if compiler.report.is_stopped() {
                    return Err(already_reported());
                }
                let node = compiler
                    .rowset_variable(name)
                    .map_err(|error| error.help("a function's result is the last value that it gives this name"))?;
                match ty.as_ref().map(|ty| compiler.table_type(ty)).transpose()? {
                    Some(Some(columns)) => compiler.conformed(node, &columns, name.span),
                    Some(None) => Err(Diagnostic::error("a function returns a table type").at(name.span)),
                    None => Ok(node),
                }
            };
            routine.results.iter().map(result).collect()
        };
        self.in_frame(frame, results).0
    }

    pub(super) fn call_procedure(&mut self, call: &Call) -> Result<()> {
        let definition = self.definition(&call.name, "procedure")?;
        let Definition::Procedure(routine) = &*definition else { return Err(misused(&call.name, "a procedure")) };
        let frame = self.arguments(routine, call)?;
        self.in_frame(frame, |compiler| compiler.run(&routine.body));
        Ok(())
    }

    /// Makes a package's variables visible as `alias.@name`.
    pub(super) fn import(&mut self, call: &Call, alias: Option<&Name>) -> Result<()> {
        let alias = alias.unwrap_or(call.name.last());
        // A package may export assemblies. Until it has been read, its variables are unknown too.
        self.frame.imports.user_code = true;
        self.frame.variables.insert(alias.text.clone(), Binding::Failed);
        let definition = self.definition(&call.name, "package")?;
        let Definition::Package(routine) = &*definition else { return Err(misused(&call.name, "a package")) };
        let frame = self.arguments(routine, call)?;
        let (_, package) = self.in_frame(frame, |compiler| compiler.run(&routine.body));
        let exported = package
            .exports
            .iter()
            .filter_map(|name| Some((format!("{alias}.{name}").into(), package.variables.get(name)?.clone())));
        self.frame.variables.extend(exported);
        self.frame.variables.remove(&alias.text);
        Ok(())
    }

    pub(super) fn is_from_absent_package(&self, name: &Name) -> bool {
        name.text.split_once(".@").is_some_and(|(package, _)| self.frame.variables.contains_key(package))
    }

    fn callee(&self) -> Frame {
        Frame { imports: self.frame.imports.clone(), depth: self.frame.depth + 1, ..Frame::default() }
    }

    /// Runs `body` in `frame`, and gives the frame back.
    fn in_frame<T>(&mut self, frame: Frame, body: impl FnOnce(&mut Self) -> T) -> (T, Frame) {
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = body(self);
        (result, std::mem::replace(&mut self.frame, caller))
    }

    /// The frame of a call, with its parameters bound.
    fn arguments(&mut self, routine: &Routine, call: &Call) -> Result<Frame> {
        let mut frame = self.callee();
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
            let binding = match (call.arguments.get(index).and_then(Option::as_ref), &parameter.default) {
                (Some(ast::Argument { name: Some(name), .. }), _) => {
                    return Err(Diagnostic::error("these arguments go by position, not by name").at(name.span));
                }
                (Some(argument), _) => self.argument(parameter, &argument.value)?,
                (None, Some(default)) => {
                    let binding;
                    (binding, frame) = self.in_frame(frame, |compiler| compiler.argument(parameter, default));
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

    fn argument(&mut self, parameter: &Parameter, value: &ast::Expr) -> Result<Binding> {
        match (self.table_type(&parameter.ty)?, &parameter.ty) {
            (None, DeclaredType::Named(ty)) => self.binding(value, Some(&self.imports().resolve(ty)?), false),
            (columns, _) => {
                let node = self.rowset_argument(value)?;
                self.conformed(node, &columns.unwrap_or_default(), value.span).map(Binding::Rowset)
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
            return self.single_result(&Call {
                name,
                arguments: arguments.iter().cloned().map(Some).collect(),
                span: value.span,
            });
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

    /// The columns of a declared type, unless it is a scalar one.
    fn table_type(&self, ty: &DeclaredType) -> Result<Option<Vec<Column>>> {
        match ty {
            DeclaredType::Table(columns) => self.columns(columns).map(Some),
            DeclaredType::Named(named) => match &named.kind {
                TypeKind::Named(path, arguments) if arguments.is_empty() => {
                    let is_defined = path.is_variable() || self.definitions.contains_key(&path.last().text);
                    let is_absent = !self.imports().user_code
                        && self.imports().resolve(named).is_err_and(|error| error.help.is_none());
                    (is_defined || is_absent).then(|| self.named_table_type(path)).transpose()
                }
                _ => Ok(None),
            },
        }
    }

    pub(crate) fn named_table_type(&self, name: &Path) -> Result<Vec<Column>> {
        match &*self.definition(name, "table type")? {
            Definition::TableType(columns) => self.columns(columns),
            _ => Err(misused(name, "a table type")),
        }
    }

    pub(super) fn columns(&self, columns: &[ColumnDefinition]) -> Result<Vec<Column>> {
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
