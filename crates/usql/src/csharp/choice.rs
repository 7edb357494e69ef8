//! The operators that evaluate an operand only on some rows: `&&`, `||`, `?:`, `??` and `CASE`.

use towada_ir::{Comparison, Diagnostic, Expr, Op, Result, Span};

use super::conversion::{converts, widens};
use super::operator::{inapplicable, operand_as};
use super::{Binder, Ty, Typed, common_type, converted, not, test};
use crate::syntax::ast;

impl Binder<'_> {
    pub(super) fn junction(&mut self, op: Op, operands: &[ast::Expr], span: Span) -> Result<Typed> {
        let reach = self.reach();
        let mut bound = Vec::new();
        for operand in operands {
            let condition = self.settled_condition(operand)?;
            self.narrow(|| if op == Op::And { condition.clone() } else { not(condition.clone()) });
            bound.push(condition);
        }
        self.set_reach(reach);
        Ok(Typed::of(test(op, bound, span)))
    }

    pub(super) fn conditional(
        &mut self,
        arms: &[(ast::Expr, ast::Expr)],
        otherwise: &ast::Expr,
        span: Span,
    ) -> Result<Typed> {
        let reach = self.reach();
        let mut bound = Vec::new();
        for (condition, value) in arms {
            let (condition, before) = (self.settled_condition(condition)?, self.reach());
            self.narrow(|| condition.clone());
            let value = self.bind(value)?;
            self.set_reach(before);
            self.narrow(|| not(condition.clone()));
            bound.push((condition, value));
        }
        let mut tail = Tail::new(Op::Case, self.bind(otherwise)?, span);
        self.set_reach(reach);
        for (condition, value) in bound.into_iter().rev() {
            let ty =
                if widens(&value.ty, &tail.last.ty) || (!tail.converts(&value.ty) && converts(&value, &tail.last.ty)) {
                    tail.last.ty.clone()
                } else if tail.converts(&value.ty) {
                    value.ty.clone()
                } else {
                    return Err(unlike_results("?:", &value.ty, &tail.last.ty).at(value.span().to(span)));
                };
            tail = tail.converted(&ty)?;
            tail.before.extend([converted(value, &ty)?.expr, condition]);
        }
        tail.finish()
    }

    pub(super) fn coalesce(&mut self, operands: &[ast::Expr], span: Span) -> Result<Typed> {
        let mut bound = operands.iter().map(|operand| self.bind(operand)).collect::<Result<Vec<_>>>()?;
        let mut tail = Tail::new(Op::Coalesce, bound.pop().expect("`??` has two operands"), span);
        for left in bound.into_iter().rev() {
            let candidates = [left.ty.plain(), &left.ty];
            let ty = candidates.into_iter().find(|ty| tail.converts(ty)).cloned();
            let ty = ty.or_else(|| widens(left.ty.plain(), &tail.last.ty).then(|| tail.last.ty.clone()));
            let ty = ty.ok_or_else(|| inapplicable("??", &left.ty, &tail.last.ty))?;
            tail = tail.converted(&ty)?;
            tail.before.push(operand_as(left, &ty.or_null())?);
        }
        tail.finish()
    }

    pub(super) fn case(&mut self, case: &ast::Case, span: Span) -> Result<Typed> {
        let subject = case.subject.as_ref().map(|subject| self.bind(subject)).transpose()?;
        self.with_bindings(|binder, bindings| {
            let subject = subject.map(|subject| Typed::new(binder.share(bindings, subject.expr), subject.ty));
            let (mut conditions, mut values) = (Vec::new(), Vec::new());
            for (when, then) in &case.arms {
                conditions.push(match &subject {
                    Some(subject) => {
                        binder.bind(when).and_then(|when| binder.compare(Comparison::Equal, subject.clone(), when))?
                    }
                    None => binder.condition(when)?,
                });
                values.push(binder.bind(then)?);
            }
            values.extend(case.otherwise.as_ref().map(|otherwise| binder.bind(otherwise)).transpose()?);
            let ty = best_type("CASE", &values)?;
            if case.otherwise.is_none() {
                if !ty.is_nullable() {
                    let error = Diagnostic::error(format!("this CASE needs an ELSE, since `{ty}` cannot be null"));
                    return Err(error.help(format!("add `ELSE`, or cast a result to `{ty}?`")));
                }
                values.push(ty.default_value(span)?);
            }
            cases(conditions, values, &ty, span)
        })
    }
}

/// The first value whose condition holds. There is one value more than there are conditions.
pub(super) fn cases(conditions: Vec<Expr>, values: Vec<Typed>, ty: &Ty, span: Span) -> Result<Typed> {
    let mut conditions = conditions.into_iter();
    let mut args = Vec::new();
    for value in values {
        args.extend(conditions.next());
        args.push(converted(value, ty)?.expr);
    }
    match <[Expr; 1]>::try_from(args) {
        Ok([only]) => Ok(Typed::new(only, ty.clone())),
        Err(args) => Typed::operation(Op::Case, args, ty.clone(), span),
    }
}

/// The type that all the values convert to. `construct` is what they are the results of.
pub(super) fn best_type<'v>(construct: &str, values: impl IntoIterator<Item = &'v Typed>) -> Result<Ty> {
    let mut best: Option<Ty> = None;
    for value in values {
        let ty = best.as_ref().unwrap_or(&value.ty);
        let wider = common_type(ty, &value.ty).or_else(|| converts(value, ty).then(|| ty.clone()));
        best = Some(wider.ok_or_else(|| unlike_results(construct, ty, &value.ty).at(value.span()))?);
    }
    best.ok_or_else(|| Diagnostic::error(format!("{construct} has no value to take its type from")))
}

fn unlike_results(construct: &str, first: &Ty, second: &Ty) -> Diagnostic {
    let error = Diagnostic::error(format!("the values of {construct} need one type, but are `{first}` and `{second}`"));
    match common_type(first, second) {
        Some(ty) => error.help(format!("cast one of them to `{ty}`")),
        None => error,
    }
}

/// The right-hand end of a chain of `?:` or `??`, which C# types from the right. It stays one wide node for as long
/// as its type does not change.
struct Tail {
    op: Op,
    /// The operands before the last, from right to left.
    before: Vec<Expr>,
    last: Typed,
    span: Span,
}

impl Tail {
    fn new(op: Op, last: Typed, span: Span) -> Self {
        Self { op, before: Vec::new(), last, span }
    }

    fn converts(&self, ty: &Ty) -> bool {
        if self.before.is_empty() { converts(&self.last, ty) } else { widens(&self.last.ty, ty) }
    }

    fn converted(self, ty: &Ty) -> Result<Self> {
        if self.last.ty == *ty {
            return Ok(self);
        }
        let (op, span) = (self.op.clone(), self.span);
        Ok(Self::new(op, converted(self.finish()?, ty)?, span))
    }

    fn finish(mut self) -> Result<Typed> {
        if self.before.is_empty() {
            return Ok(self.last);
        }
        self.before.reverse();
        self.before.push(self.last.expr);
        Typed::operation(self.op, self.before, self.last.ty, self.span)
    }
}
