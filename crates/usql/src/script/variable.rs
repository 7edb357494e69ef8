//! Variables: `DECLARE`, the parameters of the command line, and looking a name up.

use towada_ir::{Diagnostic, Expr, Kind, NodeId, Result, Span, closest, excerpt, limits};

use super::routine::Cost;
use super::{Compiler, already_reported, suggesting};
use crate::csharp::{Ty, Typed, evaluate, simplify};
use crate::syntax::ast::{self, Declare, Name};

#[derive(Clone)]
pub(super) enum Binding {
    /// Always a literal.
    Scalar(Typed),
    /// A `Func<>`, with what one use of it inlines.
    Delegate(Typed, Cost),
    Rowset(NodeId),
    /// Its statement failed, and has said why.
    Failed,
}

impl Compiler<'_> {
    pub(super) fn declare(&mut self, declare: &Declare) -> Result<()> {
        let Declare { name, value, .. } = declare;
        if declare.export {
            let outside = || Diagnostic::error("EXPORT belongs in a package").help("write DECLARE");
            self.frame.exports.as_mut().ok_or_else(outside)?.push(name.text.clone());
        }
        if self.frame.variables.contains_key(&name.text) {
            let error = Diagnostic::error(format!("{name} is already declared")).at(name.span);
            return if declare.external {
                Ok(())
            } else {
                Err(error.help("a variable takes one value; use another name"))
            };
        }
        let mut ty = declare.ty.as_ref().map(|ty| self.imports().resolve(ty)).transpose()?;
        let binding = match declare.external.then(|| self.parameter(name)).flatten() {
            Some(text) => {
                let ty =
                    ty.take().map_or_else(|| self.names(None).binder().bind(value).map(|default| default.ty), Ok)?;
                Binding::Scalar(self.parsed_parameter(name, text, &ty)?)
            }
            None => self.binding(value, ty.as_ref(), declare.constant)?,
        };
        self.frame.variables.insert(name.text.clone(), binding);
        Ok(())
    }

    /// Evaluates a variable's or an argument's value. With `constant`, it stays a C# constant.
    pub(super) fn binding(&self, expr: &ast::Expr, ty: Option<&Ty>, constant: bool) -> Result<Binding> {
        let (names, before) = (self.names(None), self.expansion.begin());
        let value = match ty {
            Some(ty) => names.binder().bind_as(expr, ty)?,
            None => names.binder().bind(expr)?,
        };
        if matches!(value.ty, Ty::Func(..)) {
            let cost = self.expansion.cost_since(before, expr.span);
            if cost.depth > limits::VIEW_DEPTH.max {
                return Err(limits::VIEW_DEPTH.exceeded("this lambda calls too long a chain of others").at(expr.span));
            }
            return Ok(Binding::Delegate(Typed::new(simplify(value.expr, &self.options.settings)?, value.ty), cost));
        }
        if value.ty == Ty::Null {
            return Err(Diagnostic::error("`null` gives a variable no type")
                .at(expr.span)
                .help("state the type after the name"));
        }
        if constant && value.expr.is_volatile() {
            return Err(Diagnostic::error("a CONST variable's value must be the same in every run").at(expr.span));
        }
        let literal = Expr::literal(evaluate(&value.expr, &self.options.settings)?, value.expr.ty, expr.span);
        Ok(Binding::Scalar(Typed { expr: literal, ty: value.ty, constant: constant && value.constant }))
    }

    /// The text that `-p` gives a variable of the script itself. The last one wins.
    fn parameter(&self, name: &Name) -> Option<&str> {
        let mut given =
            self.options.parameters.iter().filter(|(given, _)| given.trim_start_matches('@') == &name.text[1..]);
        let (given, text) = given.next_back().filter(|_| self.frame.depth == 0)?;
        self.parameters_read.borrow_mut().insert(given.clone());
        Some(text)
    }

    fn parsed_parameter(&self, name: &Name, text: &str, ty: &Ty) -> Result<Typed> {
        let (names, span) = (self.names(None), name.span);
        let written = Typed::string(text, span);
        let parsed = match ty.plain() {
            Ty::Scalar(Kind::String) => Ok(written),
            Ty::Scalar(_) if ty.is_nullable() && matches!(text, "" | "null") => ty.default_value(span),
            Ty::Scalar(_) => names.binder().call_static(ty.plain(), "Parse", vec![written], span),
            encoding if *encoding == Ty::named("Encoding", Vec::new()) => {
                names.binder().call_static(ty, "GetEncoding", vec![written], span)
            }
            _ => Err(Diagnostic::error("that type has no text form")),
        };
        let value = parsed.and_then(|parsed| evaluate(&parsed.expr, &self.options.settings)).map_err(|error| {
            Diagnostic::error(format!("-p gives {name} the text `{}`, which is not a valid `{ty}`", excerpt(text)))
                .at(span)
                .help(error.message)
        })?;
        Ok(Typed::new(Expr::literal(value, ty.ir()?, span), ty.clone()))
    }

    pub(super) fn scalar(&self, name: &Name) -> Result<Typed> {
        let placed = |value: &Typed, span: Span| Typed {
            expr: Expr { span, ..value.expr.clone() },
            ty: value.ty.clone(),
            constant: value.constant,
        };
        match self.frame.variables.get(&name.text) {
            Some(Binding::Scalar(value)) => Ok(placed(value, name.span)),
            Some(Binding::Delegate(value, cost)) => self.spend(*cost, name.span).map(|()| placed(value, name.span)),
            Some(Binding::Rowset(_)) => {
                Err(Diagnostic::error(format!("{name} is a rowset, and a value is needed here"))
                    .help("to use its columns, name it in FROM"))
            }
            Some(Binding::Failed) => Err(already_reported()),
            None if name.text.starts_with("@@") => self.system_variable(name),
            None if self.is_from_absent_package(name) => Err(already_reported()),
            None => match self.parameter(name) {
                Some(text) => Ok(Typed { constant: false, ..Typed::string(text, name.span) }),
                None => Err(self.undeclared(name)),
            },
        }
    }

    /// A variable that is neither declared nor a misspelling is a parameter which the user has yet to supply.
    fn undeclared(&self, name: &Name) -> Diagnostic {
        let message = format!("{name} is not declared");
        let export = format!(".{name}");
        if let Some(qualified) = self.frame.variables.keys().filter(|known| known.ends_with(&export)).min() {
            return Diagnostic::error(message).help(format!("a package's variable needs its alias: `{qualified}`"));
        }
        match self.similar_variable(name, |binding| !matches!(binding, Binding::Rowset(_))) {
            Some(near) if is_slip(&name.text, near) => {
                Diagnostic::error(message).help(format!("did you mean `{near}`?"))
            }
            _ if self.frame.depth > 0 => {
                Diagnostic::error(message).help("a body sees only its own parameters and variables")
            }
            near => {
                let other = near.map(|near| format!("did you mean `{near}`? If not, ")).unwrap_or_default();
                let cure = format!("{other}declare it, or give it with `-p {}=VALUE`", &name.text[1..]);
                Diagnostic::needs("a parameter", message).help(cure)
            }
        }
    }

    fn similar_variable(&self, name: &Name, fits: fn(&Binding) -> bool) -> Option<&str> {
        closest(&name.text, self.frame.variables.iter().filter(|(_, binding)| fits(binding)).map(|(name, _)| &**name))
    }

    /// The rowset that a variable stands for.
    pub(super) fn rowset_variable(&self, name: &Name) -> Result<NodeId> {
        let error = match self.frame.variables.get(&name.text) {
            Some(Binding::Rowset(node)) => return Ok(*node),
            Some(Binding::Failed) => already_reported(),
            Some(_) => Diagnostic::error(format!("{name} is a scalar variable, and a rowset is needed here")),
            None => {
                let near =
                    self.similar_variable(name, |binding| matches!(binding, Binding::Rowset(_) | Binding::Failed));
                suggesting(Diagnostic::error(format!("there is no rowset {name}")), near)
            }
        };
        Err(error.at(name.span))
    }
}

/// Whether `name` is one keystroke from `near`, and not its sibling, as `@path2` and `@pathB` are of `@path1`.
fn is_slip(name: &str, near: &str) -> bool {
    let [name, near] = [name, near].map(str::to_lowercase);
    let stem = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let head = |name: &str| name.char_indices().next_back().map(|(last, _)| name[..last].to_owned());
    let are_siblings = stem(&name) == stem(&near) || head(&name) == head(&near);
    name == near || (near.len() > "@out".len() && !are_siblings && strsim::osa_distance(&name, &near) == 1)
}
