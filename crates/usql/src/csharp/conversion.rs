//! Implicit and explicit conversions.

use towada_ir::{Diagnostic, Expr, Kind, Op, Overflow, Result, Type, Value};
use towada_kernels::csharp::{Intrinsic, Shape, members};

use super::{Binder, Record, Ty, Typed, evaluate, intrinsic, needs_dotnet};
use crate::syntax::ast;

/// Whether every value of one type converts implicitly to the other.
pub(super) fn widens(from: &Ty, to: &Ty) -> bool {
    match (from, to) {
        _ if from == to || to.is_object() => true,
        (Ty::Null, _) => to.is_nullable(),
        (_, Ty::Nullable(to)) => widens(from.plain(), to),
        (Ty::Scalar(from), Ty::Scalar(to)) => number_widens(from, to),
        (_, Ty::Library(..)) => from.lineage().contains(to),
        _ => false,
    }
}

fn number_widens(from: &Kind, to: &Kind) -> bool {
    match (integer_range(from), integer_range(to)) {
        (Some(from), Some(range)) => *to != Kind::Char && range.0 <= from.0 && from.1 <= range.1,
        (Some(_), None) => to.is_number(),
        _ => *from == Kind::F32 && *to == Kind::F64,
    }
}

pub(super) fn integer_range(kind: &Kind) -> Option<(i128, i128)> {
    let bits = match kind {
        Kind::I8 | Kind::U8 => 8,
        Kind::I16 | Kind::U16 | Kind::Char => 16,
        Kind::I32 | Kind::U32 => 32,
        Kind::I64 | Kind::U64 => 64,
        _ => return None,
    };
    Some(if kind.is_signed() { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) })
}

/// The integer as a value of `kind`, if it is one exactly.
pub(super) fn integer_value(number: i64, kind: &Kind) -> Option<Value> {
    if *kind == Kind::F64 {
        return i32::try_from(number).ok().map(|number| Value::real(number.into()));
    }
    let (least, most) = integer_range(kind)?;
    let value = if kind.is_signed() { Value::Int(number) } else { Value::UInt(number.try_into().ok()?) };
    (least..=most).contains(&number.into()).then_some(value)
}

/// Whether the value converts implicitly. A constant also converts to a narrower integer type that holds it.
pub(super) fn converts(value: &Typed, to: &Ty) -> bool {
    let number = value.expr.as_literal().and_then(Value::as_i64).filter(|_| value.constant);
    widens(&value.ty, to)
        || number.is_some_and(|number| match (&value.ty, to.plain()) {
            (Ty::Scalar(Kind::I32), Ty::Scalar(kind)) => kind.is_integer() && integer_value(number, kind).is_some(),
            (Ty::Scalar(Kind::I64), Ty::Scalar(Kind::U64)) => number >= 0,
            (Ty::Scalar(Kind::I32), to) => number == 0 && to.is_enum(),
            _ => false,
        })
}

/// The type that values of both types convert to, where U-SQL puts them in one column.
pub(crate) fn common_type(left: &Ty, right: &Ty) -> Option<Ty> {
    let lifts = left.is_nullable() || right.is_nullable();
    let candidates = [left, right].map(|ty| if lifts { ty.or_null() } else { ty.clone() });
    candidates.into_iter().find(|ty| widens(left, ty) && widens(right, ty))
}

/// Applies an implicit conversion.
pub(crate) fn converted(value: Typed, to: &Ty) -> Result<Typed> {
    if value.ty == *to {
        return Ok(value);
    }
    let span = value.span();
    if !converts(&value, to) {
        return Err(mismatch(&value.ty, to).at(span));
    }
    if to.is_object() {
        return Ok(Typed::new(boxed(value)?, to.clone()));
    }
    let ty = to.ir().map_err(|error| error.at(span))?;
    let constant = value.constant && !to.is_nullable();
    let enumerates = to.name() == "IEnumerable" && value.ty != Ty::Null && value.expr.ty.kind != ty.kind;
    let expr = if enumerates { intrinsic(Intrinsic::Items, vec![value.expr], ty, span) } else { cast(value.expr, &ty) };
    Ok(Typed { constant: constant && expr.as_literal().is_some(), expr, ty: to.clone() })
}

pub(super) fn mismatch(from: &Ty, to: &Ty) -> Diagnostic {
    let error = Diagnostic::error(format!("expected `{to}`, found `{from}`"));
    if from.is_lifted() && widens(from.plain(), to) {
        error.help("it may be null: give a default with `??`, or take `.Value`")
    } else if from.numeric().is_some() && to.numeric().is_some() {
        error.help(format!("this conversion can lose information, so write the cast `({to})`"))
    } else if (from, to.plain()) == (&Ty::STRING, &Ty::CHAR) {
        error.help("a character is written in single quotes")
    } else {
        error
    }
}

/// The IR's cast, or the same literal retyped when that needs no arithmetic.
pub(crate) fn cast(expr: Expr, to: &Type) -> Expr {
    cast_with(expr, to, Overflow::Wrap)
}

fn cast_with(expr: Expr, to: &Type, overflow: Overflow) -> Expr {
    if expr.ty == *to {
        return expr;
    }
    let value = match expr.as_literal() {
        Some(Value::Null) => to.nullable.then_some(Value::Null),
        Some(value) if expr.ty.kind == to.kind => Some(value.clone()),
        Some(value) => value.as_i64().and_then(|number| integer_value(number, &to.kind)),
        None => None,
    };
    let span = expr.span;
    match value {
        Some(value) => Expr::literal(value, to.clone(), span),
        None => Expr::new(Op::Cast(overflow), vec![expr], to.clone(), span),
    }
}

/// The value as an `object` argument, which a kernel formats or compares by its IR type.
pub(super) fn boxed(value: Typed) -> Result<Expr> {
    match value.ty.plain() {
        Ty::Null | Ty::Scalar(_) => Ok(value.expr),
        Ty::Library(class, _) if matches!(class.0.shape, Shape::Object | Shape::Enum { .. }) => {
            Ok(class.0.boxed(value.expr))
        }
        _ => {
            let span = value.span();
            let own = value
                .ty
                .lineage()
                .iter()
                .flat_map(|ty| members(ty.name(), "ToString"))
                .find(|member| member.signature.parameters.is_empty());
            let own = own.ok_or_else(|| needs_dotnet(format!("a `{}` used as an `object`", value.ty)).at(span))?;
            Ok(Expr::new(Op::Call(own.function()), vec![value.expr], Type::STRING, span))
        }
    }
}

impl Binder<'_> {
    pub(super) fn explicit_cast(&mut self, ty: &ast::TypeName, operand: &ast::Expr) -> Result<Typed> {
        let to = self.type_of(ty)?;
        if matches!(to, Ty::Func(..)) {
            return self.bind_as(operand, &to);
        }
        let value = self.bind(operand)?;
        self.cast_to(value, &to)
    }

    pub(crate) fn cast_to(&self, value: Typed, to: &Ty) -> Result<Typed> {
        if converts(&value, to) {
            return converted(value, to);
        }
        let is_number = |ty: &Ty| ty.numeric().is_some() || ty.plain().is_enum();
        if value.ty.plain() == to.plain() || (is_number(&value.ty) && is_number(to)) {
            let (constant, ty) = (value.constant && !to.is_nullable(), to.ir()?);
            let expr = cast_with(value.expr, &ty, self.overflow_of(constant, &ty));
            return self.constant_if(constant, Typed::new(expr, to.clone()));
        }
        let is_tuple = |ty: &Ty| matches!(ty.plain(), Ty::Record(Record::ValueTuple, _));
        if widens(to, &value.ty) || (is_tuple(&value.ty) && is_tuple(to)) {
            return Err(needs_dotnet(format!("a cast from `{}` to `{to}`", value.ty)));
        }
        let error = Diagnostic::error(format!("cannot cast `{}` to `{to}`", value.ty));
        Err(match (&value.ty, to) {
            (Ty::Null, _) => error.help(format!("write `({to}?) null`")),
            (Ty::Scalar(Kind::String), _) => error.help(format!("write `{}.Parse(...)`", to.plain())),
            (_, Ty::Scalar(Kind::String)) => error.help("call `.ToString()`"),
            _ => error,
        })
    }

    /// C# checks constant expressions unless told not to, and others only when told to.
    pub(super) fn overflow_of(&self, constant: bool, ty: &Type) -> Overflow {
        let unstated = if constant { Overflow::Throw } else { Overflow::Wrap };
        if integer_range(&ty.kind).is_some() { self.overflow.unwrap_or(unstated) } else { Overflow::Wrap }
    }

    /// Evaluates a constant expression, which is a compile error if it throws.
    pub(super) fn constant_if(&self, constant: bool, mut value: Typed) -> Result<Typed> {
        if constant {
            value.expr.op = Op::Literal(evaluate(&value.expr, self.environment.settings())?);
            value.expr.args.clear();
        }
        Ok(Typed { constant, ..value })
    }
}
