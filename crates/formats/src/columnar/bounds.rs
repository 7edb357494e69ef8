//! Statistics as bounds on the IR's values.

use std::cmp::Ordering;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use towada_ir::{Kind, Type, Value};
use towada_values::{DateTime, Decimal};

use super::import_scalar;

/// Compares two values of one kind as a sort would. Null, NaN and nested values have no order.
pub fn order(a: &Value, b: &Value, kind: &Kind) -> Option<Ordering> {
    Some(match (a, b, kind) {
        (&Value::Int(a), &Value::Int(b), Kind::DateTime) => DateTime(a).ticks().cmp(&DateTime(b).ticks()),
        (&Value::Fixed(a), &Value::Fixed(b), Kind::Decimal) => Decimal::from_bytes(a).cmp(&Decimal::from_bytes(b)),
        (Value::Real(a), Value::Real(b), _) => a.get().partial_cmp(&b.get())?,
        (Value::Null | Value::List(_), ..) => return None,
        _ if std::mem::discriminant(a) == std::mem::discriminant(b) => a.cmp(b),
        _ => return None,
    })
}

/// A stored bound, in an ordinary array of one value, as a bound on what [`import_scalar`] makes of its column.
///
/// Every conversion keeps order, even where it rounds, but for that of GUIDs spelt in text.
pub(crate) fn bound_of(stored: &ArrayRef, kind: &Kind) -> Option<Value> {
    if *kind == Kind::Guid && *stored.data_type() != DataType::FixedSizeBinary(16) {
        return None;
    }
    let value = towada_kernels::value_at(&import_scalar(stored, kind).ok()?, 0, &Type::optional(kind.clone()));
    order(&value, &value, kind).map(|_| value)
}

/// The length at which a string is cut to make a bound.
const BOUND_BYTES: usize = 64;

/// A short string that is not above this one. Text is cut between characters.
pub(crate) fn cut_least(bytes: &[u8]) -> &[u8] {
    let start = &bytes[..bytes.len().min(BOUND_BYTES)];
    match std::str::from_utf8(start) {
        Err(error) if start.len() < bytes.len() && error.error_len().is_none() => &start[..error.valid_up_to()],
        _ => start,
    }
}

/// A string that is not below this one, and is short if one can be. Text stays text.
pub(crate) fn cut_greatest(bytes: &[u8]) -> Vec<u8> {
    let start = cut_least(bytes);
    if start.len() == bytes.len() {
        return bytes.to_vec();
    }
    let raised = match std::str::from_utf8(start) {
        Ok(text) => text
            .char_indices()
            .rev()
            .find_map(|(at, last)| Some(format!("{}{}", &text[..at], (last..=char::MAX).nth(1)?).into_bytes())),
        Err(_) => start.iter().rposition(|&byte| byte < u8::MAX).map(|at| [&start[..at], &[start[at] + 1]].concat()),
    };
    raised.unwrap_or_else(|| bytes.to_vec())
}
