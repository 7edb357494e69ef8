//! Literals, and the folding of whatever reads no column.

use towada_ir::{Diagnostic, Expr, Kind, LocalId, Op, Result, Settings, Span, Type, Value, limits};
use towada_kernels::csharp::Intrinsic;
use towada_values::{Culture, NumberStyles, parse_decimal};

use super::{Ty, Typed};
use crate::syntax::ast::Literal;

pub(super) fn literal(literal: &Literal, span: Span) -> Result<Typed> {
    let (value, kind) = match *literal {
        Literal::Null => return Ok(Typed::new(Expr::literal(Value::Null, Type::STRING, span), Ty::Null)),
        Literal::Bool(value) => (Value::Bool(value), Kind::Bool),
        Literal::Integer { value, unsigned, long } => match (i64::try_from(value), unsigned, long) {
            (Ok(signed), false, false) if i32::try_from(value).is_ok() => (Value::Int(signed), Kind::I32),
            (_, _, false) if u32::try_from(value).is_ok() => (Value::UInt(value), Kind::U32),
            (Ok(signed), false, _) => (Value::Int(signed), Kind::I64),
            _ => (Value::UInt(value), Kind::U64),
        },
        Literal::Float(value) => (Value::real(value.into()), Kind::F32),
        Literal::Double(value) => (Value::real(value), Kind::F64),
        Literal::Decimal(ref text) => {
            let value = parse_decimal(text.as_bytes(), NumberStyles::FLOAT, Culture::default());
            let value = value.map_err(|_| Diagnostic::error("this number is too large for decimal"))?;
            (Value::Fixed(value.to_bytes()), Kind::Decimal)
        }
        Literal::Char(unit) => (Value::UInt(unit.into()), Kind::Char),
        Literal::String(ref text) => (Value::String(text.clone()), Kind::String),
    };
    Ok(Typed::constant(value, kind, span))
}

/// The value of an expression that must be known at compile time.
pub(crate) fn evaluate(expr: &Expr, settings: &Settings) -> Result<Value> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    if !expr.all_columns(|_| false) {
        return Err(Diagnostic::error("this must be known at compile time, so it cannot read a column").at(expr.span));
    }
    towada_kernels::fold(expr, settings).map_err(|error| error.at(expr.span))
}

/// Whether the expression has one value for the whole job.
pub(super) fn is_fixed(expr: &Expr) -> bool {
    !expr.any(&mut |expr| matches!(expr.op, Op::Column(_) | Op::Local(_))) && !expr.is_volatile()
}

/// Folds each largest subtree that is the same on every row, and makes one call of a run of string `+`.
/// A subtree that throws stays as it is, to throw on the rows that reach it.
pub(crate) fn simplify(mut expr: Expr, settings: &Settings) -> Result<Expr> {
    let mut folder = Folder { settings, scope: Vec::new() };
    if folder.visit(&mut expr)? > 0 {
        folder.fold(&mut expr)?;
    }
    Ok(expr)
}

struct Folder<'s> {
    settings: &'s Settings,
    /// The locals in scope, the outermost first.
    scope: Vec<LocalId>,
}

impl Folder<'_> {
    /// Gives the place in `scope`, from 1, of the outermost local that the expression reads; a row counts as 0.
    /// The expression is constant if that is beyond the scope around it.
    fn visit(&mut self, expr: &mut Expr) -> Result<usize> {
        let outer = self.scope.len();
        let mut reach = match &expr.op {
            Op::Column(_) => return Ok(0),
            Op::Local(id) => return Ok(self.scope.iter().rposition(|bound| bound == id).map_or(0, |place| place + 1)),
            Op::Call(function) if function.volatile => 0,
            Op::Lambda(ids) => {
                self.scope.extend(ids);
                usize::MAX
            }
            _ => usize::MAX,
        };
        flatten_concatenation(expr);
        let mut constants = Vec::new();
        for (index, arg) in expr.args.iter_mut().enumerate() {
            let found = self.visit(arg)?;
            if found > self.scope.len() && arg.as_literal().is_none() {
                constants.push(index);
            }
            reach = reach.min(found);
            if let Op::Let(ids) = &expr.op {
                self.scope.extend(ids.get(index));
            }
        }
        self.scope.truncate(outer);
        if reach <= outer {
            // `ThenBy` reads the keys of the call that is its receiver.
            let refines = matches!(&expr.op, Op::Call(function) if function.name().starts_with("ThenBy"));
            for index in constants.into_iter().filter(|&index| !refines || index > 0) {
                self.fold(&mut expr.args[index])?;
            }
        }
        Ok(reach)
    }

    fn fold(&self, expr: &mut Expr) -> Result<()> {
        if matches!(expr.op, Op::Literal(_) | Op::Lambda(_)) {
            return Ok(());
        }
        match evaluate(expr, self.settings) {
            Ok(value) => *expr = Expr::literal(value, expr.ty.clone(), expr.span),
            Err(error) if is_refusal(&error) => return Err(error),
            Err(_) => {}
        }
        Ok(())
    }
}

fn is_refusal(error: &Diagnostic) -> bool {
    [limits::VALUE_BYTES, limits::VALUE_ITEMS, limits::BACKTRACKING]
        .iter()
        .any(|limit| error.help.as_deref() == Some(limit.cure))
}

/// `+` is bound a pair at a time, so that `GROUP BY a + b` matches the start of `a + b + c`.
fn flatten_concatenation(expr: &mut Expr) {
    let same = |expr: &Expr, arg: &Expr| arg.op == expr.op;
    if !expr.args.iter().any(|arg| same(expr, arg))
        || !matches!(&expr.op, Op::Call(function) if *function == Intrinsic::Concat.function())
    {
        return;
    }
    let mut pending: Vec<Expr> = expr.args.drain(..).rev().collect();
    while let Some(arg) = pending.pop() {
        if same(expr, &arg) {
            pending.extend(arg.args.into_iter().rev());
        } else {
            expr.args.push(arg);
        }
    }
}
