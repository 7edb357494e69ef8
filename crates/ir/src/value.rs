//! Constants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A constant, which means something only beside its [`Type`](crate::Type).
///
/// Equality and order are of bits, as plans and maps need them, and are not any language's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    /// A signed integer, or the bits of a `DateTime` or `TimeSpan`.
    Int(i64),
    /// An unsigned integer or a `Char`.
    UInt(u64),
    /// An `F64`, or an `F32` widened.
    Real(Real),
    /// A `Decimal` or `Guid`, as it lies in a column.
    Fixed([u8; 16]),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    /// An array's items, a struct's fields, or a map's entries, each a list of key and value.
    List(Arc<[Value]>),
}

/// An `f64` kept as bits, so that NaN and `-0.0` survive hashing and serialisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Real(u64);

impl Real {
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl Value {
    pub fn real(value: f64) -> Self {
        Value::Real(Real(value.to_bits()))
    }

    pub fn string(text: impl Into<Arc<str>>) -> Self {
        Value::String(text.into())
    }

    pub fn is_null(&self) -> bool {
        *self == Value::Null
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Any integer that fits.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Value::Int(value) => Some(value),
            Value::UInt(value) => value.try_into().ok(),
            _ => None,
        }
    }
}
