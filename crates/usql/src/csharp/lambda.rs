//! Lambdas, method groups and `Func<>` values. A delegate is never a value at run time: each use is inlined.

use std::sync::Arc;

use towada_ir::{Diagnostic, Expr, LocalId, Op, Result, Span};
use towada_kernels::csharp::Form;

use super::choice::{best_type, cases};
use super::conversion::{converts, mismatch};
use super::name::{Method, Operand};
use super::overload::Argument;
use super::{Binder, Bindings, Ty, Typed, converted, needs_dotnet};
use crate::syntax::ast::{self, ExprKind, LambdaBody};

/// An argument that has a type only once its parameters have theirs.
pub(super) struct Callable {
    source: Source,
    span: Span,
    /// Overloads mostly agree on the parameters. Binding once for each set of types keeps nested lambdas linear.
    bodies: Vec<(Vec<Ty>, Result<Body>)>,
}

enum Source {
    Lambda(Arc<ast::Lambda>),
    Group(Box<Method>),
}

/// A bound body, whose results are not yet converted to one type.
#[derive(Clone)]
pub(super) struct Body {
    parameters: Vec<LocalId>,
    bindings: Bindings,
    /// When each result but the last is the one returned.
    conditions: Vec<Expr>,
    results: Vec<Typed>,
    span: Span,
}

impl Callable {
    pub(super) fn lambda(lambda: Arc<ast::Lambda>, span: Span) -> Self {
        Self { source: Source::Lambda(lambda), span, bodies: Vec::new() }
    }

    pub(super) fn group(method: Method, span: Span) -> Self {
        Self { source: Source::Group(Box::new(method)), span, bodies: Vec::new() }
    }

    pub(super) fn takes(&self, count: usize) -> bool {
        !matches!(&self.source, Source::Lambda(lambda) if lambda.parameters.len() != count)
    }

    pub(super) fn result_for(&self, inputs: &[Ty]) -> Option<Ty> {
        self.bodies.iter().find(|body| body.0 == inputs)?.1.as_ref().ok()?.result_type()
    }
}

impl Body {
    pub(super) fn result_type(&self) -> Option<Ty> {
        best_type("a lambda", &self.results).ok()
    }

    pub(super) fn check_result(&self, ty: &Ty) -> Result<()> {
        match self.results.iter().find(|result| !converts(result, ty)) {
            Some(result) => Err(mismatch(&result.ty, ty).at(result.span())),
            None => Ok(()),
        }
    }

    pub(super) fn lambda(self, result: &Ty) -> Result<Expr> {
        let ty = result.ir()?;
        let body = self.bindings.around(cases(self.conditions, self.results, result, self.span)?.expr);
        Ok(Expr::new(Op::Lambda(self.parameters), vec![body], ty, self.span))
    }
}

impl Binder<'_> {
    pub(super) fn body_of<'c>(&mut self, callable: &'c mut Callable, inputs: &[Ty]) -> Result<&'c Body> {
        let index = callable.bodies.iter().position(|body| body.0 == inputs).unwrap_or_else(|| {
            let (level, locals) = (self.level, self.locals.len());
            let body = self.without_effects(|binder| binder.body(&callable.source, inputs, callable.span));
            self.level = level;
            self.locals.truncate(locals);
            callable.bodies.push((inputs.to_vec(), body.map_err(|error| error.at(callable.span))));
            callable.bodies.len() - 1
        });
        callable.bodies[index].1.as_ref().map_err(Diagnostic::clone)
    }

    fn body(&mut self, source: &Source, inputs: &[Ty], span: Span) -> Result<Body> {
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for ty in inputs {
            let (id, local) = self.fresh_local(ty.ir()?, span);
            parameters.push(id);
            values.push(Typed::new(local, ty.clone()));
        }
        let result = match source {
            Source::Group(method) => self.resolve(
                Method::clone(method),
                &[Form::Method],
                values.into_iter().map(Argument::of).collect(),
                span,
            )?,
            Source::Lambda(lambda) => {
                let own = self.locals.len();
                for ((stated, name), value) in lambda.parameters.iter().zip(values) {
                    if let Some(ty) =
                        stated.as_ref().map(|ty| self.type_of(ty)).transpose()?.filter(|ty| *ty != value.ty)
                    {
                        return Err(mismatch(&ty, &value.ty).at(name.span));
                    }
                    self.locals.push((name.clone(), value));
                }
                match &lambda.body {
                    LambdaBody::Expr(body) => self.bind(body)?,
                    LambdaBody::Block(code) => {
                        let (bindings, conditions, results) = self.run_block(code, own)?;
                        return Ok(Body { parameters, bindings, conditions, results, span });
                    }
                }
            }
        };
        Ok(Body { parameters, bindings: Bindings::default(), conditions: Vec::new(), results: vec![result], span })
    }

    /// A lambda, a method group or another delegate, as a `Func<inputs, result>`.
    pub(super) fn delegate(&mut self, expr: &ast::Expr, inputs: &[Ty], result: &Ty) -> Result<Typed> {
        let ty = Ty::Func(inputs.to_vec(), Box::new(result.clone()));
        let mut callable = match &expr.without_parentheses().kind {
            ExprKind::Lambda(lambda) => Callable::lambda(lambda.clone(), expr.span),
            _ => match self.operand(expr)? {
                Operand::Method(method) => Callable::group(*method, expr.span),
                operand => return converted(self.value_of(operand, expr.span)?, &ty),
            },
        };
        if !callable.takes(inputs.len()) {
            return Err(Diagnostic::error(format!("a `{ty}` takes {} parameters", inputs.len())).at(expr.span));
        }
        self.body_of(&mut callable, inputs)?;
        let (_, body) = callable.bodies.swap_remove(0);
        Ok(Typed::new(body?.lambda(result).map_err(|error| error.at(expr.span))?, ty))
    }

    /// Inlines a call of a delegate.
    pub(super) fn invoke(&mut self, callee: Typed, arguments: &[ast::Argument], span: Span) -> Result<Typed> {
        let Ty::Func(inputs, result) = &callee.ty else {
            return Err(Diagnostic::error(format!("a `{}` cannot be called", callee.ty)));
        };
        if inputs.len() != arguments.len() {
            return Err(Diagnostic::error(format!(
                "a `{}` takes {} arguments, not {}",
                callee.ty,
                inputs.len(),
                arguments.len()
            )));
        }
        let (Op::Lambda(ids), Ok([body])) = (callee.expr.op, <[Expr; 1]>::try_from(callee.expr.args)) else {
            return Err(needs_dotnet("a delegate that is chosen at run time"));
        };
        let values = arguments.iter().zip(inputs).map(|(argument, ty)| Ok(self.bind_as(&argument.value, ty)?.expr));
        let values = values.collect::<Result<Vec<_>>>()?;
        let mut bindings = Bindings::default();
        let values = if values.len() > 1 && ids[0].0 < self.level {
            // The delegate was bound elsewhere, so a parameter could hide a local that a later argument reads.
            let level = self.level;
            self.level += ids.len() as u32;
            let mut stage = |value: Expr| {
                let (id, local) = self.fresh_local(value.ty.clone(), value.span);
                bindings.ids.push(id);
                bindings.values.push(value);
                local
            };
            let staged = values.into_iter().map(&mut stage).collect();
            self.level = level;
            staged
        } else {
            values
        };
        bindings.ids.extend(ids);
        bindings.values.extend(values);
        Ok(Typed::new(Expr { span, ..bindings.around(body) }, Ty::clone(result)))
    }
}
