//! `Math`, and the members of the number types.

use arrow_array::ArrayRef;
use towada_ir::{Kind, Overflow};
use towada_values::{Decimal, Rounding};

use super::convert::constant;
use super::{Definition, INTEGERS, NUMBERS, def};
use crate::column::{booleans, collect, with_integer};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::key::Keys;
use crate::operators::cast;

const REALS: &[&str] = &["float", "double"];
const SIGNED: &[&str] = &["sbyte", "short", "int", "long", "float", "double", "decimal"];

macro_rules! real {
    ($signature:literal, $help:literal, $function:expr) => {
        def(concat!("static double Math.", $signature), $help, |c| c.map($function)).total()
    };
}

/// A function of a `float` or a `double`, by the kind given.
macro_rules! either {
    ($kind:expr, $R:ident => $body:expr) => {
        if $kind == Kind::F32 {
            type $R = f32;
            $body
        } else {
            type $R = f64;
            $body
        }
    };
}

macro_rules! real_test {
    ($name:literal, $help:literal, $real:ident => $test:expr) => {
        def(concat!("static bool #.", $name, "(# d)"), $help, |c| {
            either!(c.arg_type(0).kind, R => c.map(|$real: R| $test))
        })
        .each(REALS)
        .total()
    };
}

pub(super) static TABLE: &[Definition] = &[
    def("const # #.MinValue; const # #.MaxValue", "The ends of the range.", limit).each(NUMBERS).total(),
    def("const char char.MinValue; const char char.MaxValue", "The ends of the range.", limit).total(),
    def("const # #.NaN; const # #.PositiveInfinity; const # #.NegativeInfinity; const # #.Epsilon", "Special values.", |c| {
        either!(c.ty.kind, R => constant(c, match c.member().signature.name {
            "NaN" => R::NAN,
            "PositiveInfinity" => R::INFINITY,
            "NegativeInfinity" => R::NEG_INFINITY,
            _ => R::from_bits(1),
        }))
    })
    .each(REALS)
    .total(),
    def("const decimal decimal.Zero", "0.", |c| constant(c, Decimal::ZERO)).total(),
    def("const decimal decimal.One", "1.", |c| constant(c, Decimal::ONE)).total(),
    def("const decimal decimal.MinusOne", "-1.", |c| constant(c, -Decimal::ONE)).total(),
    def("const double Math.PI", "π.", |c| constant(c, std::f64::consts::PI)).total(),
    def("const double Math.E", "e.", |c| constant(c, std::f64::consts::E)).total(),
    real_test!("IsNaN", "Whether it is not a number.", real => real.is_nan()),
    real_test!("IsInfinity", "Whether it is infinite.", real => real.is_infinite()),
    real_test!("IsPositiveInfinity", "Whether it is +∞.", real => real.is_infinite() && real > 0.0),
    real_test!("IsNegativeInfinity", "Whether it is -∞.", real => real.is_infinite() && real < 0.0),
    def("static # Math.Abs(# value)", "The magnitude. That of an integer's `MinValue` throws.", |c| match c.ty.kind {
        Kind::Decimal => c.map(Decimal::abs),
        Kind::F32 => c.map(f32::abs),
        Kind::F64 => c.map(f64::abs),
        Kind::I8 => c.try_map(|value: i8| value.checked_abs().ok_or_else(Fault::overflow)),
        Kind::I16 => c.try_map(|value: i16| value.checked_abs().ok_or_else(Fault::overflow)),
        Kind::I32 => c.try_map(|value: i32| value.checked_abs().ok_or_else(Fault::overflow)),
        _ => c.try_map(|value: i64| value.checked_abs().ok_or_else(Fault::overflow)),
    })
    .each(SIGNED),
    def("static int Math.Sign(# value)", "-1, 0 or 1. NaN throws.", |c| match &c.arg_type(0).kind {
        Kind::Decimal => c.map(Decimal::signum),
        kind => with_integer!(kind, T => c.map(|value: T| value.cmp(&0) as i32), _ => either!(*kind, R => {
            let nan = || Fault::thrown("ArithmeticException", "Function does not accept floating point Not-a-Number values.");
            c.try_map(|real: R| real.partial_cmp(&0.0).map(|order| order as i32).ok_or_else(nan))
        })),
    })
    .each(SIGNED),
    def("static # Math.Max(# val1, # val2)", "The larger, or NaN if either is.", |c| match &c.ty.kind {
        Kind::Decimal => c.map(|(a, b): (Decimal, Decimal)| if a >= b { a } else { b }),
        kind => with_integer!(kind, T => c.map(|(a, b): (T, T)| a.max(b)), _ => {
            either!(*kind, R => c.map(|(a, b): (R, R)| if a > b || a.is_nan() { a } else { b }))
        }),
    })
    .each(NUMBERS)
    .total(),
    def("static # Math.Min(# val1, # val2)", "The smaller, or NaN if either is.", |c| match &c.ty.kind {
        Kind::Decimal => c.map(|(a, b): (Decimal, Decimal)| if a < b { a } else { b }),
        kind => with_integer!(kind, T => c.map(|(a, b): (T, T)| a.min(b)), _ => {
            either!(*kind, R => c.map(|(a, b): (R, R)| if a < b || a.is_nan() { a } else { b }))
        }),
    })
    .each(NUMBERS)
    .total(),
    def(
        "static double Math.Round(double value);
         static double Math.Round(double value, int digits);
         static double Math.Round(double value, MidpointRounding mode);
         static double Math.Round(double value, int digits, MidpointRounding mode)",
        "Rounds, by default halves to even.",
        round,
    ),
    def(
        "static decimal #.Round(decimal d);
         static decimal #.Round(decimal d, int decimals);
         static decimal #.Round(decimal d, MidpointRounding mode);
         static decimal #.Round(decimal d, int decimals, MidpointRounding mode)",
        "Rounds, by default halves to even. It never adds zeros.",
        |c| {
            let (values, places, modes) = (c.read::<Decimal>(0)?, c.optional("decimals")?, c.optional("mode")?);
            collect(c.rows, |row| Ok(values.at(row).round(digits(places.at(row), 28)?, rounding(modes.at(row))?)))
        },
    )
    .each(&["Math", "decimal"]),
    real!("Floor(double d)", "Rounds down.", |real: f64| towards(real, -1.0)),
    real!("Ceiling(double a)", "Rounds up.", |real: f64| towards(real, 1.0)),
    real!("Truncate(double d)", "Rounds towards zero.", |real: f64| towards(real.abs(), -1.0).copysign(real)),
    def(
        "static decimal #.Floor(decimal d); static decimal #.Ceiling(decimal d); static decimal #.Truncate(decimal d)",
        "The same for a decimal.",
        |c| {
            let mode = match c.member().signature.name {
                "Floor" => Rounding::Floor,
                "Ceiling" => Rounding::Ceiling,
                _ => Rounding::Truncate,
            };
            c.map(|value: Decimal| value.round(0, mode))
        },
    )
    .each(&["Math", "decimal"])
    .total(),
    real!("Sqrt(double d)", "The square root.", f64::sqrt),
    real!("Pow(double x, double y)", "`x` to the power `y`.", |(x, y): (f64, f64)| if y == 2.0 { x * x } else { x.powf(y) }),
    real!("Exp(double d)", "e to the power.", f64::exp),
    real!("Log(double d)", "The natural logarithm.", f64::ln),
    real!("Log(double a, double newBase)", "The logarithm to a base.", |(a, base): (f64, f64)| {
        if base == 1.0 || (a != 1.0 && (base == 0.0 || base == f64::INFINITY)) { f64::NAN } else { a.ln() / base.ln() }
    }),
    real!("Log10(double d)", "The logarithm to base 10.", f64::log10),
    real!("Sin(double a)", "The sine of radians.", f64::sin),
    real!("Cos(double d)", "The cosine.", f64::cos),
    real!("Tan(double a)", "The tangent.", f64::tan),
    real!("Asin(double d)", "The inverse sine.", f64::asin),
    real!("Acos(double d)", "The inverse cosine.", f64::acos),
    real!("Atan(double d)", "The inverse tangent.", f64::atan),
    real!("Atan2(double y, double x)", "The angle of a point.", |(y, x): (f64, f64)| y.atan2(x)),
    real!("Sinh(double value)", "The hyperbolic sine.", f64::sinh),
    real!("Cosh(double value)", "The hyperbolic cosine.", f64::cosh),
    real!("Tanh(double value)", "The hyperbolic tangent.", f64::tanh),
    real!("IEEERemainder(double x, double y)", "`x` less the nearest multiple of `y`.", ieee_remainder),
    def("static long Math.BigMul(int a, int b)", "The whole product.", |c| {
        c.map(|(a, b): (i32, i32)| i64::from(a) * i64::from(b))
    })
    .total(),
    def("static decimal decimal.Add(decimal d1, decimal d2)", "`+`.", |c| c.try_map(|(a, b)| Decimal::checked_add(a, b))),
    def("static decimal decimal.Subtract(decimal d1, decimal d2)", "`-`.", |c| c.try_map(|(a, b)| Decimal::checked_sub(a, b))),
    def("static decimal decimal.Multiply(decimal d1, decimal d2)", "`*`.", |c| c.try_map(|(a, b)| Decimal::checked_mul(a, b))),
    def("static decimal decimal.Divide(decimal d1, decimal d2)", "`/`.", |c| c.try_map(|(a, b)| Decimal::checked_div(a, b))),
    def("static decimal decimal.Remainder(decimal d1, decimal d2)", "`%`.", |c| c.try_map(|(a, b)| Decimal::checked_rem(a, b))),
    def("static decimal decimal.Negate(decimal d)", "Unary `-`.", |c| c.map(|value: Decimal| -value)).total(),
    def(
        "new decimal(# value);
         static int decimal.ToInt32(decimal d); static long decimal.ToInt64(decimal d);
         static float decimal.ToSingle(decimal d); static double decimal.ToDouble(decimal d)",
        "A cast.",
        |c| cast(&c.args[0].column(c.rows)?, c.arg_type(0), c.ty, Overflow::Throw),
    )
    .each(&["int", "uint", "long", "ulong", "float", "double"]),
    def("int #.CompareTo(# value)", "Negative, zero or positive.", compare).each(INTEGERS).total(),
    def("int #.CompareTo(# value)", "-1, 0 or 1. NaN comes first.", compare)
        .each(&["float", "double", "decimal", "bool", "char", "DateTime", "TimeSpan", "Guid"])
        .total(),
    def("static int #.Compare(# t1, # t2)", "`CompareTo`.", compare).each(&["decimal", "DateTime", "TimeSpan"]).total(),
    def("bool #.Equals(# obj)", "`==`, except that NaN equals NaN.", equals).each(NUMBERS).total(),
    def(
        "bool object.Equals(object obj); static bool object.Equals(object objA, object objB)",
        "Whether the values are equal and of one type.",
        equals,
    ),
    def("int int.GetHashCode()", "The number itself.", |c| c.args[0].column(c.rows)).total(),
    def("int long.GetHashCode()", "The two halves, XORed.", |c| c.map(|value: i64| (value ^ value >> 32) as i32)).total(),
];

fn limit(c: &Call) -> Result<ArrayRef> {
    let max = c.member().signature.name == "MaxValue";
    match &c.ty.kind {
        Kind::Decimal => constant(c, if max { Decimal::MAX } else { Decimal::MIN }),
        kind => with_integer!(kind, T => constant(c, if max { T::MAX } else { T::MIN }), _ => {
            either!(*kind, R => constant(c, if max { R::MAX } else { R::MIN }))
        }),
    }
}

/// Adding 2^52 leaves no bits for a fraction. Unlike the library's, this is inlined on every x86-64 processor.
#[inline(always)]
pub(super) fn round_to_even(real: f64) -> f64 {
    const WHOLE: f64 = (1u64 << 52) as f64;
    if real.abs() < WHOLE { (real.abs() + WHOLE - WHOLE).copysign(real) } else { real }
}

/// Rounds up for a step of 1, and down for -1.
#[inline(always)]
fn towards(real: f64, step: f64) -> f64 {
    let nearest = round_to_even(real);
    (nearest + f64::from(u8::from((real - nearest) * step > 0.0)) * step).copysign(real)
}

#[inline(always)]
fn digits(digits: Option<i32>, most: u32) -> Result<u32> {
    let digits = u32::try_from(digits.unwrap_or(0)).ok().filter(|&digits| digits <= most);
    digits.ok_or_else(|| Fault::out_of_range(format!("Rounding digits must be between 0 and {most}, inclusive.")))
}

#[inline(always)]
fn rounding(mode: Option<i32>) -> Result<Rounding> {
    match mode {
        None | Some(0) => Ok(Rounding::ToEven),
        Some(1) => Ok(Rounding::AwayFromZero),
        Some(other) => Err(Fault::argument(format!("The value {other} is not a valid MidpointRounding."))),
    }
}

fn round(c: &Call) -> Result<ArrayRef> {
    const SCALES: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let (values, places, modes) = (c.read::<f64>(0)?, c.optional("digits")?, c.optional("mode")?);
    collect(c.rows, |row| {
        let (value, scale) = (values.at(row), SCALES[digits(places.at(row), 15)? as usize]);
        let rounded = match rounding(modes.at(row))? {
            Rounding::ToEven => round_to_even(value * scale),
            _ => (value * scale).round(),
        };
        Ok(if value.abs() < 1e16 { rounded / scale } else { value })
    })
}

fn ieee_remainder((x, y): (f64, f64)) -> f64 {
    let plain = x % y;
    let other = plain - y.abs() * x.signum();
    let quotient = x / y;
    let tie_goes_up = other.abs() == plain.abs() && round_to_even(quotient).abs() > quotient.abs();
    if other.abs() < plain.abs() || tie_goes_up { other } else { plain }
}

fn both_keys(c: &Call) -> Result<(Keys, Keys)> {
    Ok((Keys::new(&c.args[0].array, c.arg_type(0))?, Keys::new(&c.args[1].array, c.arg_type(1))?))
}

fn compare(c: &Call) -> Result<ArrayRef> {
    // The narrow types give the difference.
    match c.arg_type(0).kind {
        Kind::I8 => return c.map(|(a, b): (i8, i8)| i32::from(a) - i32::from(b)),
        Kind::U8 => return c.map(|(a, b): (u8, u8)| i32::from(a) - i32::from(b)),
        Kind::I16 => return c.map(|(a, b): (i16, i16)| i32::from(a) - i32::from(b)),
        Kind::U16 | Kind::Char => return c.map(|(a, b): (u16, u16)| i32::from(a) - i32::from(b)),
        _ => {}
    }
    let ((a, b), left, right) = (both_keys(c)?, c.args[0].mask(), c.args[1].mask());
    collect(c.rows, |row| Ok(a.compare(row & left, &b, row & right) as i32))
}

fn equals(c: &Call) -> Result<ArrayRef> {
    let kind = &c.arg_type(0).kind;
    if kind.is_reference() && !c.member().signature.is_static {
        c.required(0)?;
    }
    if *kind != c.arg_type(1).kind {
        return Ok(booleans(!&(&c.args[0].validity(c.rows) | &c.args[1].validity(c.rows)), None));
    }
    if *kind == Kind::Bytes {
        return Err(Fault::unsupported("comparing arrays by reference").help("use SequenceEqual"));
    }
    let ((a, b), left, right) = (both_keys(c)?, c.args[0].mask(), c.args[1].mask());
    collect(c.rows, |row| Ok(a.equal(row & left, &b, row & right)))
}
