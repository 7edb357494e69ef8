//! `Parse`, `TryParse` and `Convert`.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use towada_ir::{Kind, Overflow, Type};
use towada_values::{
    Culture, DateFormat, DateTime, DateTimeStyles, Decimal, Exception, Guid, Integer, NumberStyles, Rounding, TimeSpan,
};

use super::editing::text_constant;
use super::{Definition, NUMBERS, def};
use crate::column::{Output, Reader, collect, collect_valid, pack, with_integer};
use crate::datum::{Datum, merge, picks_of};
use crate::eval::{Call, Optional};
use crate::fault::{Fault, Result};
use crate::layout::{array_of, default_value};
use crate::operators::cast;
use crate::text::Text;

pub(super) static TABLE: &[Definition] = &[
    def(
        "static # #.Parse(string s);
         static # #.Parse(string s, NumberStyles style);
         static # #.Parse(string s, IFormatProvider provider);
         static # #.Parse(string s, NumberStyles style, IFormatProvider provider);
         static bool #.TryParse(string s, NumberStyles style, IFormatProvider provider, out # result)",
        "The number that the text spells.",
        parse,
    )
    .each(NUMBERS),
    def("static bool #.TryParse(string s, out # result)", "Whether `Parse` succeeds, and its result.", parse)
        .each(&[
            "sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "decimal", "bool",
            "char", "DateTime", "TimeSpan", "Guid",
        ])
        .total(),
    def("static # #.Parse(string s)", "The value that the text spells.", parse)
        .each(&["bool", "char", "DateTime", "TimeSpan", "Guid"]),
    def("new Guid(string g)", "`Guid.Parse`.", parse),
    def(
        "static DateTime DateTime.Parse(string s, IFormatProvider provider);
         static DateTime DateTime.Parse(string s, IFormatProvider provider, DateTimeStyles styles);
         static bool DateTime.TryParse(string s, IFormatProvider provider, DateTimeStyles styles, out DateTime result);
         static TimeSpan TimeSpan.Parse(string s, IFormatProvider provider)",
        "The same, with options. A date has its month before its day, and one with a zone becomes local time.",
        parse,
    ),
    def(
        "static DateTime DateTime.ParseExact(string s, string format, IFormatProvider provider);
         static DateTime DateTime.ParseExact(string s, string format, IFormatProvider provider, DateTimeStyles style);
         static DateTime DateTime.ParseExact(string s, string[] formats, IFormatProvider provider, DateTimeStyles style);
         static bool DateTime.TryParseExact(string s, string format, IFormatProvider provider, DateTimeStyles style, out DateTime result);
         static bool DateTime.TryParseExact(string s, string[] formats, IFormatProvider provider, DateTimeStyles style, out DateTime result)",
        "The date in just that format, or in the first of those that fits.",
        parse_exact,
    ),
    def(
        "static bool Convert.ToBoolean(object value); static char Convert.ToChar(object value);
         static sbyte Convert.ToSByte(object value); static byte Convert.ToByte(object value);
         static short Convert.ToInt16(object value); static ushort Convert.ToUInt16(object value);
         static int Convert.ToInt32(object value); static uint Convert.ToUInt32(object value);
         static long Convert.ToInt64(object value); static ulong Convert.ToUInt64(object value);
         static float Convert.ToSingle(object value); static double Convert.ToDouble(object value);
         static decimal Convert.ToDecimal(object value); static DateTime Convert.ToDateTime(object value);
         static int Convert.ToInt32(object value, IFormatProvider provider);
         static long Convert.ToInt64(object value, IFormatProvider provider);
         static float Convert.ToSingle(object value, IFormatProvider provider);
         static double Convert.ToDouble(object value, IFormatProvider provider);
         static decimal Convert.ToDecimal(object value, IFormatProvider provider);
         static DateTime Convert.ToDateTime(object value, IFormatProvider provider)",
        "Parses a string or converts a value. Halves round to even, overflow throws, and null gives zero.",
        convert,
    ),
    def(
        "static sbyte Convert.ToSByte(string value, int fromBase); static byte Convert.ToByte(string value, int fromBase);
         static short Convert.ToInt16(string value, int fromBase); static ushort Convert.ToUInt16(string value, int fromBase);
         static int Convert.ToInt32(string value, int fromBase); static uint Convert.ToUInt32(string value, int fromBase);
         static long Convert.ToInt64(string value, int fromBase); static ulong Convert.ToUInt64(string value, int fromBase)",
        "Reads base 2, 8, 10 or 16. Outside base 10 the digits are the bits of two's complement.",
        |c| with_integer!(c.ty.kind, T => c.try_map(|(text, base)| from_base::<T>(text, base)), _ => unreachable!()),
    ),
    def("static string Convert.ToString(# value, int toBase)", "Writes base 2, 8, 10 or 16.", |c| {
        with_integer!(c.arg_type(0).kind, T => c.write(|(value, base): (T, i32), out| {
            let bits = i128::from(value) as u64 & u64::MAX >> (64 - T::BITS);
            out.push(match checked_base(base)? {
                2 => format!("{bits:b}"),
                8 => format!("{bits:o}"),
                16 => format!("{bits:x}"),
                _ => value.to_string(),
            })
        }), _ => unreachable!())
    })
    .each(&["byte", "short", "int", "long"]),
    def("static CultureInfo CultureInfo.InvariantCulture", "The invariant culture.", |c| text_constant(c, "")).total(),
    def("static CultureInfo CultureInfo.CurrentCulture", "en-US.", |c| text_constant(c, "en-US")).total(),
    def(
        "new CultureInfo(string name);
         static CultureInfo CultureInfo.GetCultureInfo(string name);
         static CultureInfo CultureInfo.CreateSpecificCulture(string name)",
        "`\"en-US\"` or `\"\"`. Any other culture is refused.",
        |c| {
            c.write(|name: &str, out| match Culture::from_name(name) {
                Ok(culture) => out.push(if culture == Culture::EnUs { "en-US" } else { "" }),
                Err(_) => Err(Fault::unsupported("cultures other than en-US and the invariant one").on(name)),
            })
        },
    ),
];

/// Each row's `provider`. A culture is its name, which its constructor has checked.
pub(super) struct Cultures<'a>(Optional<'a, Option<Text<'a>>>);

impl<'a> Cultures<'a> {
    pub(super) fn new(c: &Call<'a>) -> Result<Self> {
        c.optional("provider").map(Self)
    }

    #[inline(always)]
    pub(super) fn at(&self, row: usize) -> Culture {
        if self.0.at(row).flatten().is_some_and(|name| name.len() == 0) { Culture::Invariant } else { Culture::EnUs }
    }

    pub(super) fn is_scalar(&self) -> bool {
        self.0.is_scalar()
    }
}

/// Runs a parser as `Parse`, `TryParse` or `Convert` would, by the member's name.
#[inline(always)]
fn parse_with<O: Output>(c: &Call, mut parser: impl FnMut(usize, &[u8]) -> Result<O, Exception>) -> Result<ArrayRef> {
    let texts = Reader::<Text>::new(&c.args[0]);
    let name = c.member().signature.name;
    let (tries, nulls) = (name.starts_with("Try"), c.args[0].nulls(c.rows));
    if !tries && (!name.starts_with("To") || c.ty.kind == Kind::Char) {
        c.required(0)?;
    }
    let mut parsed = vec![false; c.rows];
    let mut values = Vec::with_capacity(c.rows);
    for (row, parsed) in parsed.iter_mut().enumerate() {
        let mut value = O::default();
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            match parser(row, texts.at(row).bytes()) {
                Ok(result) => (value, *parsed) = (result, true),
                Err(exception) if tries && exception.name != "ArgumentException" => {}
                Err(exception) => return Err(Fault::from(exception).on(texts.at(row).as_str())),
            }
        }
        values.push(value);
    }
    Ok(O::array(values, tries.then(|| NullBuffer::new(pack(&parsed)))))
}

fn parse(c: &Call) -> Result<ArrayRef> {
    let cultures = Cultures::new(c)?;
    let styles = c.optional::<i32>(if c.ty.kind == Kind::DateTime { "styles" } else { "style" })?;
    macro_rules! number {
        ($parser:expr, $default:expr) => {
            parse_with(c, |row, text| {
                $parser(text, styles.at(row).map_or($default, |bits| NumberStyles(bits as u32)), cultures.at(row))
            })
        };
    }
    match &c.ty.kind {
        Kind::F32 => number!(towada_values::parse_f32, NumberStyles::REAL),
        Kind::F64 => number!(towada_values::parse_f64, NumberStyles::REAL),
        Kind::Decimal => number!(towada_values::parse_decimal, NumberStyles::NUMBER),
        Kind::Bool => parse_with(c, |_, text| towada_values::parse_bool(text)),
        Kind::TimeSpan => parse_with(c, |_, text| TimeSpan::parse(text)),
        Kind::Guid => parse_with(c, |_, text| Guid::parse(text)),
        Kind::Char => parse_with(c, |_, text| {
            let mut units = std::str::from_utf8(text).unwrap_or_default().encode_utf16();
            let only = units.next().filter(|_| units.next().is_none());
            only.ok_or_else(|| Exception::format("String must be exactly one character long."))
        }),
        Kind::DateTime => {
            let clock = c.clock()?;
            parse_with(c, |row, text| DateTime::parse(text, DateTimeStyles(styles.at(row).unwrap_or(0) as u32), clock))
        }
        kind => with_integer!(kind, T => number!(towada_values::parse_integer::<T>, NumberStyles::INTEGER), _ => {
            unreachable!("the table parses no other kind")
        }),
    }
}

fn parse_exact(c: &Call) -> Result<ArrayRef> {
    let (cultures, styles, clock) = (Cultures::new(c)?, c.optional::<i32>("style")?, c.clock()?);
    let lists = c.position("formats").map(|index| c.lists(index)).transpose()?;
    let formats = match &lists {
        Some(lists) => Reader::<Option<&str>>::of(&lists.items),
        None => Reader::new(c.required(1)?),
    };
    let mut parsed = c.memo(formats.is_scalar() && cultures.is_scalar());
    parse_with(c, |row, text| {
        let styles = DateTimeStyles(styles.at(row).unwrap_or(0) as u32);
        let mut outcome = None;
        for index in lists.as_ref().map_or(row..row + 1, |lists| lists.range(row)) {
            let key = || Ok((formats.at(index).unwrap_or_default(), cultures.at(row) as i32));
            let make =
                |format: &str, _| Ok(DateFormat::new(format, cultures.at(row)).ok().filter(|_| !format.is_empty()));
            let Ok(Some(format)) = parsed.get(key, make) else {
                return Err(Exception::format("Format specifier was invalid."));
            };
            if outcome.insert(format.parse(text, styles, clock)).is_ok() {
                break;
            }
        }
        outcome.unwrap_or_else(|| Err(Exception::format("Format specifier was invalid.")))
    })
}

/// The column with `default(T)` for each null.
pub(super) fn or_default(values: ArrayRef, ty: &Type) -> Result<ArrayRef> {
    let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0 && !ty.nullable) else { return Ok(values) };
    let default = (picks_of(&!nulls.inner()), Datum::scalar(array_of(&[default_value(ty)], ty)));
    merge(&[((0..values.len() as u32).collect(), values.clone().into()), default], values.len())
}

fn convert(c: &Call) -> Result<ArrayRef> {
    let (mut from, mut values, to) = (c.arg_type(0).or_null(), c.args[0].column(c.rows)?, &c.ty.kind);
    if let Kind::Struct(fields) = &from.kind.clone()
        && let [boxed] = &**fields
    {
        (from, values) = (boxed.ty.or_null(), crate::operators::field(&values, 0)?);
    }
    let whole = |kind: &Kind| kind.is_integer() || *kind == Kind::Char;
    let nulls = values.nulls().cloned();
    let values = match &from.kind {
        Kind::String => return parse(c),
        same if same == to => values,
        Kind::Bool if to.is_number() => {
            let bits = Reader::<bool>::of(&values);
            let numbers = collect_valid(c.rows, nulls, |row| Ok(i32::from(bits.at(row))))?;
            cast(&numbers, &Type::optional(Kind::I32), &c.ty.or_null(), Overflow::Throw)?
        }
        number if number.is_number() && *to == Kind::Bool => {
            let reals = cast(&values, &from, &Type::optional(Kind::F64), Overflow::Wrap)?;
            let reals = Reader::<f64>::of(&reals);
            collect_valid(c.rows, nulls, |row| Ok(reals.at(row) != 0.0))?
        }
        Kind::F32 | Kind::F64 if to.is_integer() => {
            let double = Type::optional(Kind::F64);
            let reals = cast(&values, &from, &double, Overflow::Wrap)?;
            let reals = Reader::<f64>::of(&reals);
            let rounded = collect_valid(c.rows, nulls, |row| Ok(super::math::round_to_even(reals.at(row))))?;
            cast(&rounded, &double, &c.ty.or_null(), Overflow::Throw)?
        }
        Kind::Decimal if to.is_integer() => {
            let decimals = Reader::<Decimal>::of(&values);
            let rounded = collect_valid(c.rows, nulls, |row| Ok(decimals.at(row).round(0, Rounding::ToEven)))?;
            cast(&rounded, &from, &c.ty.or_null(), Overflow::Throw)?
        }
        kind if (kind.is_number() && to.is_number()) || (whole(kind) && whole(to)) => {
            cast(&values, &from, &c.ty.or_null(), Overflow::Throw)?
        }
        _ if values.null_count() == c.rows => return Ok(crate::layout::repeat(&default_value(c.ty), c.ty, c.rows)),
        kind => return Err(Fault::thrown("InvalidCastException", format!("Invalid cast from '{kind}' to '{to}'."))),
    };
    or_default(values, c.ty)
}

fn checked_base(base: i32) -> Result<u32> {
    if matches!(base, 2 | 8 | 10 | 16) { Ok(base as u32) } else { Err(Fault::argument("Invalid Base.")) }
}

fn from_base<T: Integer>(text: Option<&str>, base: i32) -> Result<T> {
    let base = checked_base(base)?;
    let Some(text) = text else { return Ok(T::wrap(0)) };
    let overflow = || Fault::from(Exception::overflow(T::OVERFLOW)).on(text);
    let negative = text.starts_with('-');
    let mut digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if text.is_empty() {
        return Err(Fault::out_of_range("Index was out of range.").on(text));
    } else if negative && base != 10 {
        return Err(Fault::argument("String cannot contain a minus sign if the base is not 10.").on(text));
    } else if negative && T::try_from(-1).is_err() {
        return Err(overflow());
    } else if base == 16 {
        digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
    }
    let count = digits.bytes().take_while(|&byte| char::from(byte).is_digit(base)).count();
    let magnitude = if count == 0 { 0 } else { u64::from_str_radix(&digits[..count], base).map_err(|_| overflow())? };
    // .NET reads into 32 or 64 bits, and notices an overflow of those before a bad digit.
    let too_wide = magnitude >> 1 >> (T::BITS.max(32) - 1) != 0;
    if !too_wide && (count == 0 || count < digits.len()) {
        return Err(Fault::thrown("FormatException", "Could not read the digits.").on(text));
    }
    match base {
        10 => T::try_from(if negative { -i128::from(magnitude) } else { magnitude.into() }).map_err(|_| overflow()),
        _ if magnitude >> 1 >> (T::BITS - 1) != 0 => Err(overflow()),
        _ => Ok(T::wrap(magnitude)),
    }
}

/// A column of one value.
pub(super) fn constant<O: Output + Copy>(c: &Call, value: O) -> Result<ArrayRef> {
    collect(c.rows, |_| Ok(value))
}
