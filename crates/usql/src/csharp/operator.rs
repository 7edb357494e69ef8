//! Arithmetic, bitwise and comparison operators: numeric promotion and lifting over null.

use towada_ir::{Arithmetic, Comparison, Diagnostic, Expr, Kind, Op, Result, Span, Type, Value};
use towada_kernels::csharp::Intrinsic;

use super::conversion::{boxed, converts, integer_value};
use super::{Binder, Ty, Typed, cast, converted, intrinsic, is_null, needs_dotnet, not, test};
use crate::syntax::ast::{self, ExprKind, Literal, Prefix};

const PROMOTIONS: [Kind; 7] = [Kind::I32, Kind::U32, Kind::I64, Kind::U64, Kind::F32, Kind::F64, Kind::Decimal];

/// The type in which C# computes with all these numbers. It is nullable if one of them is.
pub(super) fn promoted(operands: &[&Typed]) -> Option<Ty> {
    let lifts = operands.iter().any(|operand| operand.ty.is_nullable());
    let mut candidates = PROMOTIONS.into_iter().map(Ty::Scalar).map(|ty| if lifts { ty.or_null() } else { ty });
    let ty = candidates.find(|ty| operands.iter().all(|operand| converts(operand, ty)))?;
    // A `ulong` and a signed integer fit both `float` and `decimal`, which C# calls ambiguous.
    let is_fraction = |ty: &Ty| ty.numeric().is_some_and(|kind| kind.is_real() || *kind == Kind::Decimal);
    (!is_fraction(&ty) || operands.iter().any(|operand| is_fraction(&operand.ty))).then_some(ty)
}

/// The type to which all the operands convert in order to be compared.
pub(super) fn compared_type(operands: &[&Typed]) -> Option<Ty> {
    let first = operands.iter().map(|operand| &operand.ty).find(|ty| **ty != Ty::Null)?;
    let lifts = operands.iter().any(|operand| operand.ty.is_nullable());
    let leader = operands.iter().map(|operand| &operand.ty).find(|ty| ty.plain().is_enum()).unwrap_or(first);
    let ty = if lifts { leader.or_null() } else { leader.clone() };
    let alike = operands.iter().all(|operand| converts(operand, &ty));
    if alike { Some(ty) } else { promoted(operands) }
}

/// Converts an operand's kind alone, since IR operators take operands that differ in nullability.
pub(super) fn operand_as(value: Typed, ty: &Ty) -> Result<Expr> {
    let ty = if value.ty.is_nullable() { ty } else { ty.plain() };
    Ok(converted(value, ty)?.expr)
}

impl Binder<'_> {
    pub(super) fn prefix(&mut self, operator: Prefix, operand: &ast::Expr, span: Span) -> Result<Typed> {
        // The least `int` and `long` have no positive literal of their own type.
        if let (Prefix::Minus, ExprKind::Literal(Literal::Integer { value, unsigned: false, long })) =
            (operator, &operand.kind)
            && let Ok(number) = i64::try_from(-i128::from(*value))
        {
            let kind = if !long && integer_value(number, &Kind::I32).is_some() { Kind::I32 } else { Kind::I64 };
            return Ok(Typed::constant(Value::Int(number), kind, span));
        }
        let value = self.bind(operand)?;
        let symbol = ["+", "-", "!", "~"][operator as usize];
        let refusal = Diagnostic::error(format!("`{symbol}` does not apply to `{}`", value.ty));
        let ty = match (operator, value.ty.plain()) {
            (Prefix::Not, Ty::Scalar(Kind::Bool)) => return Ok(Typed::new(not(value.expr), value.ty)),
            (Prefix::Minus | Prefix::Plus, Ty::Scalar(Kind::TimeSpan)) => {
                return self.library_operator(symbol, vec![value], refusal);
            }
            (Prefix::Not, _) | (Prefix::Minus, Ty::Scalar(Kind::U64)) | (_, Ty::Null) => None,
            (Prefix::Minus, Ty::Scalar(Kind::U32)) => {
                Some(if value.ty.is_lifted() { Ty::LONG.or_null() } else { Ty::LONG })
            }
            (Prefix::Complement, plain) if plain.is_enum() => Some(value.ty.clone()),
            (Prefix::Complement, _) => promoted(&[&value]).filter(|ty| ty.numeric().is_some_and(Kind::is_integer)),
            _ => promoted(&[&value]),
        };
        let value = converted(value, &ty.ok_or(refusal)?)?;
        let op = match (operator, value.expr.as_literal()) {
            (Prefix::Plus, _) => return Ok(value),
            (Prefix::Minus, Some(Value::Real(real))) => {
                return Ok(Typed { expr: Expr::literal(Value::real(-real.get()), value.expr.ty, span), ..value });
            }
            (Prefix::Minus, _) => Op::Negate(self.overflow_of(value.constant, &value.expr.ty)),
            _ => Op::BitNot,
        };
        self.constant_if(value.constant, Typed::operation(op, vec![value.expr], value.ty, span)?)
    }

    pub(super) fn arithmetic(&mut self, operator: Arithmetic, left: Typed, right: Typed) -> Result<Typed> {
        use Arithmetic::{Add, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight, Subtract};
        let span = left.span().to(right.span());
        if operator == Add && (left.ty == Ty::STRING || right.ty == Ty::STRING) {
            return Ok(Typed::of(intrinsic(Intrinsic::Concat, vec![boxed(left)?, boxed(right)?], Type::STRING, span)));
        }
        let symbol = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][operator as usize];
        let lifted = |ty: &Ty| if left.ty.is_nullable() || right.ty.is_nullable() { ty.or_null() } else { ty.clone() };
        let is_integer = |ty: &Ty| ty.numeric().is_some_and(Kind::is_integer);
        let (first, second) = (left.ty.plain(), right.ty.plain());
        let int = lifted(&Ty::INT);
        // The types of the two operands, then of the result.
        let types = match operator {
            _ if matches!(first, Ty::Scalar(Kind::DateTime | Kind::TimeSpan)) => {
                let refusal = inapplicable(symbol, &left.ty, &right.ty).at(span);
                return self.library_operator(symbol, vec![left, right], refusal);
            }
            ShiftLeft | ShiftRight => promoted(&[&left])
                .filter(|ty| is_integer(ty) && converts(&right, &int))
                .map(|ty| [ty.clone(), int, lifted(&ty)]),
            BitAnd | BitOr | BitXor => {
                let flags =
                    compared_type(&[&left, &right]).filter(|ty| *ty.plain() == Ty::BOOL || ty.plain().is_enum());
                flags.or_else(|| promoted(&[&left, &right]).filter(is_integer)).map(|ty| [ty.clone(), ty.clone(), ty])
            }
            Subtract if first.is_enum() && first == second => Some([left.ty.clone(), right.ty.clone(), int]),
            Add | Subtract if first.is_enum() && converts(&right, &int) => Some([left.ty.clone(), int, lifted(first)]),
            Add | Subtract if second.is_enum() && converts(&left, &int) => {
                Some([int, right.ty.clone(), lifted(second)])
            }
            _ => promoted(&[&left, &right]).map(|ty| [ty.clone(), ty.clone(), ty]),
        };
        let [first, second, ty] = types.ok_or_else(|| inapplicable(symbol, &left.ty, &right.ty).at(span))?;
        let constant = left.constant && right.constant;
        let op = Op::Arithmetic(operator, self.overflow_of(constant, &ty.ir()?));
        let operands = vec![operand_as(left, &first)?, operand_as(right, &second)?];
        self.constant_if(constant, Typed::operation(op, operands, ty, span)?)
    }

    /// An operator of `DateTime` or `TimeSpan`, which gives null if an operand is null.
    fn library_operator(&mut self, symbol: &str, operands: Vec<Typed>, refusal: Diagnostic) -> Result<Typed> {
        self.with_bindings(|binder, bindings| {
            let lifts = operands.iter().any(|operand| operand.ty.is_lifted());
            let (mut nulls, mut present) = (Vec::new(), Vec::new());
            for Typed { mut expr, ty, .. } in operands {
                if lifts {
                    expr = binder.share(bindings, expr);
                }
                if ty.is_lifted() {
                    nulls.push(is_null(expr.clone()));
                    expr = cast(expr, &ty.plain().ir()?);
                }
                present.push(Typed::new(expr, ty.plain().clone()));
            }
            let result = binder.call_operator(symbol, present).ok_or(refusal)?;
            match Expr::junction(Op::Or, nulls) {
                Some(absent) => null_if(absent, result),
                None => Ok(result),
            }
        })
    }

    pub(crate) fn compare(&self, operator: Comparison, left: Typed, right: Typed) -> Result<Expr> {
        let span = left.span().to(right.span());
        let equates = matches!(operator, Comparison::Equal | Comparison::NotEqual);
        if equates && (left.ty == Ty::Null || right.ty == Ty::Null) {
            let absent = is_null(if left.ty == Ty::Null { right.expr } else { left.expr });
            return Ok(if operator == Comparison::Equal { absent } else { not(absent) });
        }
        let symbol = ["==", "!=", "<", "<=", ">", ">="][operator as usize];
        let refusal = || inapplicable(symbol, &left.ty, &right.ty).at(span);
        let ty = compared_type(&[&left, &right]).ok_or_else(refusal)?;
        match ty.plain() {
            Ty::Scalar(Kind::String) if !equates => {
                return Err(refusal().help(format!("write `string.CompareOrdinal(a, b) {symbol} 0`")));
            }
            Ty::Scalar(Kind::Bool | Kind::Guid) if !equates => return Err(refusal()),
            Ty::Scalar(_) => {}
            plain if plain.is_enum() => {}
            _ if !equates => return Err(refusal()),
            _ if left.expr.ty.kind == Kind::Bytes && self.environment.compares_bytes() => {}
            _ => return Err(needs_dotnet(format!("comparing two `{ty}` values with `{symbol}`")).at(span)),
        }
        Ok(test(Op::Compare(operator), vec![operand_as(left, &ty)?, operand_as(right, &ty)?], span))
    }
}

/// Null where `absent` holds, and elsewhere the value.
pub(super) fn null_if(absent: Expr, value: Typed) -> Result<Typed> {
    let (ty, span) = (value.ty.or_null(), value.span());
    let args = vec![absent, ty.default_value(span)?.expr, converted(value, &ty)?.expr];
    Typed::operation(Op::Case, args, ty, span)
}

pub(super) fn inapplicable(symbol: &str, left: &Ty, right: &Ty) -> Diagnostic {
    let error = Diagnostic::error(format!("`{symbol}` does not apply to `{left}` and `{right}`"));
    let has = |kind: Kind| [left, right].iter().any(|ty| *ty.plain() == Ty::Scalar(kind.clone()));
    if left.numeric().is_some() && right.numeric().is_some() {
        error.help("cast one of them to a type that suits the other")
    } else if has(Kind::String) && has(Kind::Char) {
        error.help("a string is written in double quotes, and a character in single ones")
    } else if has(Kind::String) && left != right {
        let other = if *left == Ty::STRING { right } else { left };
        error.help(format!("a string is never converted unasked: write `{}.Parse(...)`", other.plain()))
    } else {
        error
    }
}
