//! Chains of binary operators, and the tests that U-SQL adds to C#: `IS NULL`, `IN`, `BETWEEN` and `LIKE`.

use towada_ir::{Comparison, Diagnostic, Expr, Kind, Op, Result, Span, Type};
use towada_kernels::csharp::Intrinsic;

use super::constant::is_fixed;
use super::conversion::widens;
use super::operator::{compared_type, inapplicable, operand_as};
use super::{Binder, Ty, Typed, converted, evaluate, intrinsic, is_null, needs_dotnet, not, test};
use crate::syntax::ast::{self, Step, StepKind};

impl Binder<'_> {
    pub(super) fn chain(&mut self, first: &ast::Expr, steps: &[Step]) -> Result<Typed> {
        let first = self.bind(first)?;
        self.fold_steps(first, steps, |binder, value, step| {
            binder.step(value, step).map_err(|error| error.at(step.span))
        })
    }

    fn step(&mut self, left: Typed, step: &Step) -> Result<Typed> {
        let span = left.span().to(step.span);
        let holds = match &step.kind {
            StepKind::Arithmetic(operator, right) => {
                let right = self.bind(right)?;
                return self.arithmetic(*operator, left, right);
            }
            StepKind::Compare(operator, right) => {
                let right = self.bind(right)?;
                self.compare(*operator, left, right)?
            }
            StepKind::IsNull => is_null(left.expr),
            StepKind::In(items) => self.membership(left, items, span)?,
            StepKind::Between(bounds) => self.between(left, bounds, span)?,
            StepKind::Like(pattern, escape) => {
                let mut args = vec![converted(left, &Ty::STRING)?.expr, self.bind_as(pattern, &Ty::STRING)?.expr];
                if let Some(escape) = escape {
                    args.push(self.bind_as(escape, &Ty::CHAR)?.expr);
                }
                intrinsic(Intrinsic::Like, args, Type::BOOL, span)
            }
            StepKind::Is => return Err(needs_dotnet("C#'s `is`")),
            StepKind::As(ty) => {
                let to = self.type_of(ty)?;
                if widens(&left.ty, &to) && to.is_nullable() {
                    return converted(left, &to);
                }
                let impossible = Diagnostic::error(format!("`as` cannot make a `{to}` of a `{}`", left.ty));
                return Err(if widens(&to, &left.ty) { needs_dotnet("C#'s `as`") } else { impossible });
            }
        };
        Ok(Typed::of(if step.negated { not(holds) } else { holds }))
    }

    fn membership(&mut self, subject: Typed, items: &[ast::Expr], span: Span) -> Result<Expr> {
        let items = items.iter().map(|item| self.bind(item)).collect::<Result<Vec<_>>>()?;
        let operands: Vec<&Typed> = std::iter::once(&subject).chain(&items).collect();
        let ty = compared_type(&operands).filter(|ty| matches!(ty.plain(), Ty::Scalar(_)) || ty.plain().is_enum());
        if let Some(ty) = ty.filter(|_| items.iter().all(|item| is_fixed(&item.expr))) {
            let value = |item: &Typed| evaluate(&operand_as(item.clone(), &ty)?, self.environment.settings());
            if let Ok(values) = items.iter().map(value).collect() {
                return Ok(test(Op::In(values), vec![operand_as(subject, &ty)?], span));
            }
        }
        let any = self.with_bindings(|binder, bindings| {
            let subject = Typed::new(binder.share(bindings, subject.expr), subject.ty);
            let tests = items.into_iter().map(|item| binder.compare(Comparison::Equal, subject.clone(), item));
            Ok(Typed::of(Expr::junction(Op::Or, tests.collect::<Result<_>>()?).expect("a list has an item")))
        });
        Ok(any?.expr)
    }

    fn between(&mut self, subject: Typed, [low, high]: &[ast::Expr; 2], span: Span) -> Result<Expr> {
        let bounds = [(Comparison::GreaterOrEqual, self.bind(low)?), (Comparison::LessOrEqual, self.bind(high)?)];
        let within = self.with_bindings(|binder, bindings| {
            let subject = Typed::new(binder.share(bindings, subject.expr), subject.ty);
            // Unlike C#'s `<`, this orders strings.
            let tests = bounds.into_iter().map(|(comparison, bound)| match compared_type(&[&subject, &bound]) {
                Some(Ty::Scalar(Kind::String)) => {
                    Ok(test(Op::Compare(comparison), vec![subject.expr.clone(), bound.expr], span))
                }
                Some(_) => binder.compare(comparison, subject.clone(), bound),
                None => Err(inapplicable("BETWEEN", &subject.ty, &bound.ty).at(bound.span())),
            });
            Ok(Typed::of(test(Op::And, tests.collect::<Result<_>>()?, span)))
        });
        Ok(within?.expr)
    }
}
