//! Conditions that statistics can answer, so that a scan can skip files and their parts without reading them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Comparison, Expr, Kind, Op, Value};

/// A condition on a scan's fields that every row that matters meets. Rows that do not may still be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Predicate {
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Test { field: usize, test: Test },
}

/// The constants are of the field's kind, and are neither null nor NaN. Only `IsNull` holds for a null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    IsNull,
    IsNotNull,
    In(Arc<[Value]>),
    /// The field is on the left. This is never `Equal`, which is an `In`.
    Compare(Comparison, Value),
}

/// What is known of one field in some rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// No value is below this one, NaN aside. It need not occur.
    pub least: Option<Value>,
    pub greatest: Option<Value>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Bounds {
    pub const UNKNOWN: Bounds = Bounds { least: None, greatest: None, may_have_nulls: true, may_have_values: true };
}

impl Predicate {
    /// Whether some row may meet the condition, when `may_pass` says whether some row may pass each test.
    pub fn may_hold(&self, may_pass: &mut dyn FnMut(usize, &Test) -> bool) -> bool {
        match self {
            Predicate::And(all) => all.iter().all(|predicate| predicate.may_hold(may_pass)),
            Predicate::Or(any) => any.iter().any(|predicate| predicate.may_hold(may_pass)),
            Predicate::Test { field, test } => may_pass(*field, test),
        }
    }

    /// The fields that it tests.
    pub fn fields(&self) -> BTreeSet<usize> {
        match self {
            Predicate::And(parts) | Predicate::Or(parts) => parts.iter().flat_map(Predicate::fields).collect(),
            Predicate::Test { field, .. } => [*field].into(),
        }
    }

    /// The only values, null among them, that the field can have in a row that meets the condition.
    pub fn pinned(&self, field: usize) -> Option<Vec<Value>> {
        match self {
            Predicate::And(all) => all.iter().filter_map(|part| part.pinned(field)).min_by_key(Vec::len),
            Predicate::Or(any) => Some(any.iter().map(|part| part.pinned(field)).collect::<Option<Vec<_>>>()?.concat()),
            Predicate::Test { field: tested, .. } if *tested != field => None,
            Predicate::Test { test: Test::In(values), .. } => Some(values.to_vec()),
            Predicate::Test { test, .. } => (*test == Test::IsNull).then(|| vec![Value::Null]),
        }
    }

    /// The part of a two-valued condition that statistics can use. `field` gives a column's field, if it is one.
    pub(crate) fn from_condition(
        condition: &Expr,
        holds: bool,
        field: &impl Fn(usize) -> Option<usize>,
    ) -> Option<Self> {
        let operands = condition.args.iter().map(|operand| Self::from_condition(operand, holds, field));
        let test = |operand: &Expr, test| Some(Predicate::Test { field: field(column_under(operand)?.0)?, test });
        match (&condition.op, holds) {
            (Op::And, true) | (Op::Or, false) => {
                Some(Predicate::And(operands.flatten().collect())).filter(|all| *all != Predicate::And(Vec::new()))
            }
            (Op::Or, true) | (Op::And, false) => operands.collect::<Option<_>>().map(Predicate::Or),
            (Op::Not, _) => Self::from_condition(&condition.args[0], !holds, field),
            (Op::Column(_), _) => test(condition, Test::In([Value::Bool(holds)].into())),
            (Op::IsNull, _) => test(&condition.args[0], if holds { Test::IsNull } else { Test::IsNotNull }),
            (Op::In(values), true) => Self::one_of(&condition.args[0], values, field),
            (&Op::Compare(comparison), _) => {
                let (operand, comparison, constant) = match condition.args[0].as_literal() {
                    Some(constant) => (&condition.args[1], comparison.mirrored(), constant),
                    None => (&condition.args[0], comparison, condition.args[1].as_literal()?),
                };
                match (comparison, holds) {
                    (Comparison::Equal, true) | (Comparison::NotEqual, false) => {
                        Self::one_of(operand, std::slice::from_ref(constant), field)
                    }
                    (Comparison::Equal | Comparison::NotEqual, _) if constant.is_null() => {
                        test(operand, Test::IsNotNull)
                    }
                    (Comparison::Equal | Comparison::NotEqual, _) => {
                        let differs = Test::Compare(Comparison::NotEqual, of_kind(constant, column_under(operand)?.1)?);
                        Some(Predicate::Or(vec![test(operand, differs)?, test(operand, Test::IsNull)?]))
                    }
                    (_, true) => test(operand, Test::Compare(comparison, of_kind(constant, column_under(operand)?.1)?)),
                    (_, false) => None,
                }
            }
            _ => None,
        }
    }

    fn one_of(operand: &Expr, values: &[Value], field: &impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let (column, kind) = column_under(operand)?;
        let present =
            values.iter().filter(|value| !value.is_null()).map(|value| of_kind(value, kind)).collect::<Option<_>>()?;
        let tests = std::iter::once(Test::In(present)).chain(values.contains(&Value::Null).then_some(Test::IsNull));
        let field = field(column)?;
        Some(Predicate::Or(tests.map(|test| Predicate::Test { field, test }).collect()))
    }
}

/// The column that an operand is, and its kind, under casts that keep every value as it is.
fn column_under(operand: &Expr) -> Option<(usize, &Kind)> {
    match (&operand.op, operand.args.as_slice()) {
        (Op::Column(column), _) => (!operand.ty.kind.is_nested()).then_some((*column, &operand.ty.kind)),
        (Op::Cast(_), [inner]) if inner.ty.kind == operand.ty.kind => column_under(inner),
        (Op::Cast(_), [inner]) => {
            let (from, to) = (inner.ty.kind.integer_range()?, operand.ty.kind.integer_range()?);
            column_under(inner).filter(|_| to.contains(from.start()) && to.contains(from.end()))
        }
        _ => None,
    }
}

/// A constant as a value of the column's own kind, if it is one.
fn of_kind(constant: &Value, kind: &Kind) -> Option<Value> {
    let integer = match *constant {
        Value::Null => return None,
        Value::Real(real) if real.get().is_nan() => return None,
        Value::Int(value) if kind.integer_range().is_some() => i128::from(value),
        Value::UInt(value) => i128::from(value),
        _ => return Some(constant.clone()),
    };
    kind.integer_range()?
        .contains(&integer)
        .then(|| if kind.is_signed() { Value::Int(integer as i64) } else { Value::UInt(integer as u64) })
}

impl Test {
    /// Whether a row within these bounds may pass. `order` compares two values of the field's kind, as a sort would,
    /// and gives nothing for NaN.
    pub fn may_pass(&self, bounds: &Bounds, order: &dyn Fn(&Value, &Value) -> Option<Ordering>) -> bool {
        let is = |bound: &Option<Value>, value: &Value, test: fn(Ordering) -> bool| {
            bound.as_ref().and_then(|bound| order(bound, value)).is_some_and(test)
        };
        let Bounds { least, greatest, .. } = bounds;
        match self {
            Test::IsNull => bounds.may_have_nulls,
            _ if !bounds.may_have_values => false,
            Test::IsNotNull => true,
            Test::In(values) => {
                values.iter().any(|value| !is(least, value, Ordering::is_gt) && !is(greatest, value, Ordering::is_lt))
            }
            Test::Compare(Comparison::Less, value) => !is(least, value, Ordering::is_ge),
            Test::Compare(Comparison::LessOrEqual, value) => !is(least, value, Ordering::is_gt),
            Test::Compare(Comparison::Greater, value) => !is(greatest, value, Ordering::is_le),
            Test::Compare(Comparison::GreaterOrEqual, value) => !is(greatest, value, Ordering::is_lt),
            // Bounds say nothing of NaN, which differs from everything.
            Test::Compare(_, Value::Real(_)) => true,
            Test::Compare(_, value) => !(is(least, value, Ordering::is_eq) && is(greatest, value, Ordering::is_eq)),
        }
    }
}
