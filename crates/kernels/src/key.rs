//! Values in a form where equal ones have equal bits.

use std::cmp::Ordering;
use std::hash::Hasher;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_buffer::NullBuffer;
use towada_ir::{Kind, Type};
use towada_values::{DateTime, Decimal};

use crate::column::{Native, Output, Reader, with_integer};
use crate::fault::{Fault, Result};

/// [`Op::Key`](towada_ir::Op::Key) of a column. It is the same array when no bit changes.
pub fn key(array: &ArrayRef, ty: &Type) -> ArrayRef {
    fn canonical<T: Native>(array: &ArrayRef, odd: impl Fn(T) -> bool, mend: impl Fn(T) -> T) -> ArrayRef {
        let values = T::slice(array);
        if !values.iter().fold(false, |any, &value| any | odd(value)) {
            return array.clone();
        }
        T::array(values.iter().map(|&value| mend(value)).collect(), array.nulls().cloned())
    }
    // Arrow's total order puts a NaN with the sign bit below all else. Adding zero turns -0 into 0.
    macro_rules! real {
        ($T:ty) => {
            canonical::<$T>(
                array,
                |real| real.is_nan() | (real.to_bits() == (-0.0 as $T).to_bits()),
                |real| if real.is_nan() { <$T>::NAN.copysign(-1.0) } else { real + 0.0 },
            )
        };
    }
    match ty.kind {
        Kind::DateTime => canonical(array, |bits| DateTime(bits).ticks() != bits, |bits| DateTime(bits).ticks()),
        Kind::F32 => real!(f32),
        Kind::F64 => real!(f64),
        Kind::Decimal => {
            let decimals = Reader::<Decimal>::of(array);
            Output::array((0..array.len()).map(|row| decimals.at(row).key()).collect(), array.nulls().cloned())
        }
        _ => array.clone(),
    }
}

/// A column of any type, ready to be compared and hashed a row at a time. Null equals null and comes first, NaN equals
/// NaN and comes next, and text is in the order of its bytes.
pub(crate) struct Keys {
    form: Form,
    nulls: Option<NullBuffer>,
}

enum Form {
    Words(Vec<i64>),
    Wide(Vec<u128>),
    Bytes(BinaryViewArray),
    Fields(Vec<Keys>),
}

impl Keys {
    pub(crate) fn new(array: &ArrayRef, ty: &Type) -> Result<Self> {
        fn words<T: Native>(array: &ArrayRef, word: impl Fn(T) -> i64) -> Form {
            Form::Words(T::slice(array).iter().map(|&value| word(value)).collect())
        }
        fn ordered(real: f64) -> i64 {
            let bits = (real + 0.0).to_bits() as i64;
            if real.is_nan() { i64::MIN } else { bits ^ ((bits >> 63) & i64::MAX) }
        }
        let wide = |bytes: &dyn Fn([u8; 16]) -> [u8; 16]| {
            let values = Reader::<[u8; 16]>::of(array);
            Form::Wide((0..array.len()).map(|row| u128::from_be_bytes(bytes(values.at(row)))).collect())
        };
        let form = match &ty.kind {
            Kind::Bool => Form::Words(array.as_boolean().values().iter().map(i64::from).collect()),
            Kind::U64 => words(array, |value: u64| value as i64 ^ i64::MIN),
            Kind::F32 => words(array, |real: f32| ordered(real.into())),
            Kind::F64 => words(array, ordered),
            Kind::DateTime => words(array, |bits| DateTime(bits).ticks()),
            Kind::TimeSpan => words(array, |ticks| ticks),
            Kind::Decimal => wide(&|bytes| Decimal::from_bytes(bytes).key()),
            Kind::Guid => wide(&|bytes| bytes),
            Kind::String => Form::Bytes(array.as_string_view().clone().to_binary_view()),
            Kind::Bytes => Form::Bytes(array.as_binary_view().clone()),
            Kind::Struct(fields) => {
                let columns = array.as_struct().columns().iter().zip(fields.iter());
                Form::Fields(columns.map(|(column, field)| Self::new(column, &field.ty)).collect::<Result<_>>()?)
            }
            kind => with_integer!(kind, T => words(array, |value: T| i128::from(value) as i64), _ => {
                return Err(Fault::unsupported(format!("comparing values of type {kind}")));
            }),
        };
        Ok(Self { form, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned() })
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Compares a row with one of `other`, which has the same type.
    #[inline]
    pub(crate) fn compare(&self, row: usize, other: &Keys, other_row: usize) -> Ordering {
        let (null, other_null) = (self.is_null(row), other.is_null(other_row));
        if null || other_null {
            return other_null.cmp(&null);
        }
        match (&self.form, &other.form) {
            (Form::Words(a), Form::Words(b)) => a[row].cmp(&b[other_row]),
            (Form::Wide(a), Form::Wide(b)) => a[row].cmp(&b[other_row]),
            (Form::Bytes(a), Form::Bytes(b)) => a.value(row).cmp(b.value(other_row)),
            (Form::Fields(a), Form::Fields(b)) => {
                let mut fields = a.iter().zip(b).map(|(a, b)| a.compare(row, b, other_row));
                fields.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            }
            _ => unreachable!("only keys of one type are compared"),
        }
    }

    #[inline]
    pub(crate) fn equal(&self, row: usize, other: &Keys, other_row: usize) -> bool {
        // The low half of a view holds the length and the first four bytes.
        if let (Form::Bytes(a), Form::Bytes(b), None, None) = (&self.form, &other.form, &self.nulls, &other.nulls)
            && a.views()[row] as u64 != b.views()[other_row] as u64
        {
            return false;
        }
        self.compare(row, other, other_row).is_eq()
    }

    #[inline]
    pub(crate) fn hash(&self, row: usize, hasher: &mut impl Hasher) {
        match &self.form {
            _ if self.is_null(row) => hasher.write_u8(0),
            Form::Words(words) => hasher.write_i64(words[row]),
            Form::Wide(values) => hasher.write_u128(values[row]),
            Form::Bytes(values) => hasher.write(values.value(row)),
            Form::Fields(fields) => fields.iter().for_each(|field| field.hash(row, hasher)),
        }
    }
}

/// A set of rows of one [`Keys`].
#[derive(Default)]
pub(crate) struct KeySet {
    rows: hashbrown::HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl KeySet {
    fn hash(hasher: &foldhash::fast::RandomState, keys: &Keys, row: usize) -> u64 {
        let mut hasher = std::hash::BuildHasher::build_hasher(hasher);
        keys.hash(row, &mut hasher);
        hasher.finish()
    }

    /// Empties the set. One long list must not make clearing slow for all the short ones after it.
    pub(crate) fn clear(&mut self) {
        if self.rows.capacity() > 64 + 8 * self.rows.len() {
            self.rows = hashbrown::HashTable::new();
        }
        self.rows.clear();
    }

    /// Adds the row unless an equal one is there, and gives the one that is in the set.
    pub(crate) fn insert(&mut self, keys: &Keys, row: usize) -> usize {
        let hash = |row: &u32| Self::hash(&self.hasher, keys, *row as usize);
        let entry = self.rows.entry(hash(&(row as u32)), |&known| keys.equal(known as usize, keys, row), hash);
        *entry.or_insert(row as u32).get() as usize
    }

    /// The member, a row of `keys`, that equals a row of `probe`.
    pub(crate) fn find(&self, keys: &Keys, probe: &Keys, row: usize) -> Option<usize> {
        let hash = Self::hash(&self.hasher, probe, row);
        self.rows.find(hash, |&known| keys.equal(known as usize, probe, row)).map(|&known| known as usize)
    }
}
