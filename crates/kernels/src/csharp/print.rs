//! Values as text: `ToString`, `Concat`, `Join` and `Format`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use towada_ir::{Column, Kind, Type};
use towada_values::{
    Culture, DateFormat, DateTime, Decimal, Exception, Guid, GuidFormat, NumberFormat, SpanFormat, TimeSpan, Zone,
};

use super::convert::Cultures;
use super::editing::slice;
use super::{Definition, NUMBERS, Shape, TypeRef, def, library_type};
use crate::column::{Reader, with_integer};
use crate::datum::{Datum, Spread};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::layout::struct_array;
use crate::list::Lists;
use crate::text::{Text, Writer, write_texts};

/// The enums that members give, and that a script may therefore want to print.
const ENUMS: &[&str] = &["DayOfWeek", "DateTimeKind"];

pub(super) static TABLE: &[Definition] = &[
    def("string object.ToString()", "The value as text. A null `T?` gives `\"\"`.", to_string),
    def("string #.ToString(); string #.ToString(string format)", "Its name (`G`, `F`) or number (`D`, `X`).", to_string).each(ENUMS),
    def("static string char.ToString(char c); string char.ToString()", "The character as text.", to_string).total(),
    def(
        "string #.ToString();
         string #.ToString(string format);
         string #.ToString(IFormatProvider provider);
         string #.ToString(string format, IFormatProvider provider)",
        "The number in a standard (`C D E F G N P R X`) or custom format.",
        to_string,
    )
    .each(NUMBERS),
    def(
        "string #.ToString(); string #.ToString(string format); string #.ToString(string format, IFormatProvider provider)",
        "The value in a standard or custom format.",
        to_string,
    )
    .each(&["DateTime", "TimeSpan", "Guid"]),
    def("string DateTime.ToString(IFormatProvider provider)", "Format `G`.", to_string).total(),
    def("string DateTime.ToShortDateString()", "Format `d`.", |c| formatted(c, "d")).total(),
    def("string DateTime.ToLongDateString()", "Format `D`.", |c| formatted(c, "D")).total(),
    def("string DateTime.ToShortTimeString()", "Format `t`.", |c| formatted(c, "t")).total(),
    def("string DateTime.ToLongTimeString()", "Format `T`.", |c| formatted(c, "T")).total(),
    def(
        "static string Convert.ToString(object value);
         static string Convert.ToString(object value, IFormatProvider provider)",
        "The value as text. A null string stays null, and any other null gives `\"\"`.",
        |c| if c.arg_type(0).kind == Kind::String { c.args[0].column(c.rows) } else { formatted(c, "") },
    ),
    def("static string string.Concat(params object[] values)", "The values end to end. Null is empty.", concat),
    def(
        "static string string.Concat(params string[] values); static string string.Concat<T>(IEnumerable<T> values)",
        "The items end to end.",
        join_items,
    ),
    def("static string string.Join(string separator, params object[] values)", "The values with a separator.", |c| {
        let (separator, values) = (c.read::<Option<Text>>(0)?, printers(c, 1)?);
        write_texts(c.rows, |row, out| {
            values.iter().enumerate().try_for_each(|(index, value)| {
                out.push_text(separator.at(row).filter(|_| index > 0).unwrap_or_default())?;
                value.plain(row, out)
            })
        })
    }),
    def(
        "static string string.Join(string separator, params string[] values);
         static string string.Join(string separator, string[] values, int startIndex, int count);
         static string string.Join<T>(string separator, IEnumerable<T> values)",
        "The items with a separator.",
        join_items,
    ),
    def("static string string.Join(string separator, IEnumerable<#> values)", "The same, by name.", join_items).each(ENUMS),
    def(
        "static string string.Format(string format, params object[] args);
         static string string.Format(IFormatProvider provider, string format, params object[] args)",
        "Fills each `{index,width:format}`. `$\"...\"` is the same.",
        format,
    ),
];

/// A format, parsed for one kind of value.
enum Style {
    Plain,
    Number(NumberFormat),
    Date(DateFormat),
    Span(SpanFormat),
    Guid(GuidFormat),
    /// An enum as a decimal or hexadecimal number.
    Code(NumberFormat),
    /// It throws only when a value that is not null meets it.
    Invalid(Exception),
}

impl Style {
    fn new(kind: &Kind, format: &str, culture: Culture) -> Self {
        let style = match (kind, format) {
            (Kind::DateTime, _) => DateFormat::new(format, culture).map(Style::Date),
            (_, "") => Ok(Style::Plain),
            (Kind::TimeSpan, _) => SpanFormat::new(format).map(Style::Span),
            (Kind::Guid, _) => GuidFormat::new(format).map(Style::Guid),
            _ if kind.is_number() => Ok(Style::Number(NumberFormat::new(format, culture))),
            (Kind::Struct(fields), _) if fields.len() == 1 => match format {
                "G" | "g" | "F" | "f" => Ok(Style::Plain),
                "D" | "d" => Ok(Style::Code(NumberFormat::new("D", culture))),
                "X" | "x" => Ok(Style::Code(NumberFormat::new("X8", culture))),
                _ => Err(Exception::format("The format of an enum can only be G, X, F or D.")),
            },
            _ => Ok(Style::Plain),
        };
        style.unwrap_or_else(Style::Invalid)
    }
}

/// Writes the values of one column. A null writes nothing.
struct Printer<'a> {
    values: Values<'a>,
    nulls: Option<&'a NullBuffer>,
    spread: &'a Spread,
    plain: Style,
}

enum Values<'a> {
    Text(Reader<'a, Text<'a>>),
    Bool(Reader<'a, bool>),
    Char(Reader<'a, u16>),
    I32(Reader<'a, i32>),
    I64(Reader<'a, i64>),
    /// The integers that are seldom printed.
    Integer(Box<WriteInteger<'a>>),
    F32(Reader<'a, f32>),
    F64(Reader<'a, f64>),
    Decimal(Reader<'a, Decimal>),
    Date(Reader<'a, DateTime>, &'a Zone),
    Span(Reader<'a, TimeSpan>),
    Guid(Reader<'a, Guid>),
    Enum(Reader<'a, Option<i32>>, &'static Shape),
    Match(Reader<'a, Text<'a>>),
    /// Each field after its text, then a closing text.
    Fields(Vec<(String, Printer<'a>)>, &'static str),
}

type WriteInteger<'a> = dyn Fn(usize, &Style, &mut Vec<u8>) -> Result<()> + 'a;

#[inline(always)]
fn integer<T: towada_values::Integer>(value: T, style: &Style, out: &mut Vec<u8>) -> Result<()> {
    match style {
        Style::Number(format) => format.write_integer(value, out)?,
        _ => towada_values::write_integer(value, out),
    }
    Ok(())
}

impl<'a> Printer<'a> {
    fn of(c: &Call<'a>, datum: &'a Datum, ty: &Type) -> Result<Self> {
        Ok(Self { spread: &datum.spread, ..Self::new(c, &datum.array, ty)? })
    }

    fn new(c: &Call<'a>, array: &'a ArrayRef, ty: &Type) -> Result<Self> {
        let refused = || Fault::unsupported(format!("a value of type {ty} as text")).help("use string.Join for a list");
        let values = match &ty.kind {
            Kind::String => Values::Text(Reader::of(array)),
            Kind::Bool => Values::Bool(Reader::of(array)),
            Kind::Char => Values::Char(Reader::of(array)),
            Kind::I32 => Values::I32(Reader::of(array)),
            Kind::I64 => Values::I64(Reader::of(array)),
            Kind::F32 => Values::F32(Reader::of(array)),
            Kind::F64 => Values::F64(Reader::of(array)),
            Kind::Decimal => Values::Decimal(Reader::of(array)),
            Kind::DateTime => Values::Date(Reader::of(array), &c.clock()?.zone),
            Kind::TimeSpan => Values::Span(Reader::of(array)),
            Kind::Guid => Values::Guid(Reader::of(array)),
            Kind::Bytes => Values::Fields(Vec::new(), "System.Byte[]"),
            Kind::Struct(fields) => {
                let columns = array.as_struct().columns();
                let names: Vec<&str> = fields.iter().map(|field| &*field.name).collect();
                let boxed = names.first().and_then(|name| library_type(name)).filter(|_| names.len() == 1);
                let list = |open: &str, label: fn(&str) -> String, close| {
                    let field = |(index, name): (usize, &str)| {
                        let before = format!("{}{}", if index == 0 { open } else { ", " }, label(name));
                        Ok((before, Self::new(c, &columns[index], &fields[index].ty)?))
                    };
                    names
                        .iter()
                        .copied()
                        .enumerate()
                        .map(field)
                        .collect::<Result<_>>()
                        .map(|all| Values::Fields(all, close))
                };
                match (boxed.map(|ty| &ty.shape), names.as_slice()) {
                    (Some(shape @ Shape::Enum { .. }), _) => Values::Enum(Reader::of(&columns[0]), shape),
                    (Some(_), _) | (_, ["Key", "Items"]) => return Err(refused()),
                    (_, ["Pattern", "Options"] | ["Value", "Index", "Input", ..]) => {
                        Values::Match(Reader::of(&columns[0]))
                    }
                    (_, ["Key", "Value"]) => list("[", |_| String::new(), "]")?,
                    (_, ["Item1", ..]) => list("(", |_| String::new(), ")")?,
                    _ => list("{ ", |name| format!("{name} = "), " }")?,
                }
            }
            kind => with_integer!(kind, T => {
                let values = Reader::<T>::of(array);
                Values::Integer(Box::new(move |index, style, out| integer(values.at(index), style, out)))
            }, _ => return Err(refused())),
        };
        let (nulls, plain) = (array.nulls(), Style::new(&ty.kind, "", Culture::EnUs));
        Ok(Self { values, nulls, spread: &Spread::Each, plain })
    }

    #[inline(always)]
    fn plain(&self, row: usize, out: &mut Writer) -> Result<()> {
        self.write(row, &self.plain, out)
    }

    #[inline(always)]
    fn write(&self, row: usize, style: &Style, out: &mut Writer) -> Result<()> {
        let index = self.spread.index(row);
        match (&self.values, style) {
            _ if self.nulls.is_some_and(|nulls| nulls.is_null(index)) => Ok(()),
            (Values::Text(texts) | Values::Match(texts), _) => out.push_text(texts.at(index)),
            (Values::Date(times, zone), Style::Date(format)) => {
                format.write(times.at(index), zone, &mut out.bytes);
                Ok(())
            }
            _ => self.write_other(index, style, out),
        }
    }

    #[inline(never)]
    fn write_other(&self, index: usize, style: &Style, writer: &mut Writer) -> Result<()> {
        let out = &mut writer.bytes;
        match (&self.values, style) {
            (_, Style::Invalid(exception)) => return Err(exception.clone().into()),
            (Values::Bool(values), _) => towada_values::write_bool(values.at(index), out),
            (Values::Char(values), _) => writer.push_unit(values.at(index)),
            (Values::I32(values), _) => integer(values.at(index), style, out)?,
            (Values::I64(values), _) => integer(values.at(index), style, out)?,
            (Values::Integer(write), _) => write(index, style, out)?,
            (Values::F32(values), Style::Number(format)) => format.write_f32(values.at(index), out)?,
            (Values::F32(values), _) => towada_values::write_f32(values.at(index), out),
            (Values::F64(values), Style::Number(format)) => format.write_f64(values.at(index), out)?,
            (Values::F64(values), _) => towada_values::write_f64(values.at(index), out),
            (Values::Decimal(values), Style::Number(format)) => format.write_decimal(values.at(index), out)?,
            (Values::Decimal(values), _) => towada_values::write_decimal(values.at(index), out),
            (Values::Span(values), Style::Span(format)) => format.write(values.at(index), out),
            (Values::Span(values), _) => values.at(index).write(out),
            (Values::Guid(values), Style::Guid(format)) => values.at(index).write(*format, out),
            (Values::Guid(values), _) => values.at(index).write(GuidFormat::default(), out),
            (Values::Enum(values, shape), _) => match (values.at(index), style) {
                (Some(value), Style::Code(format)) => format.write_integer(value, out)?,
                (Some(value), _) => write_enum(value, shape, out),
                (None, _) => {}
            },
            (Values::Fields(fields, close), _) => {
                for (before, field) in fields {
                    writer.push(before)?;
                    field.plain(index, writer)?;
                }
                writer.push(close)?;
            }
            (Values::Text(_) | Values::Match(_) | Values::Date(..), _) => unreachable!("`write` has done these"),
        }
        Ok(())
    }
}

fn write_enum(value: i32, shape: &Shape, out: &mut Vec<u8>) {
    let Shape::Enum { constants, flags } = shape else { return };
    if let Some((name, _)) = constants.iter().find(|constant| constant.1 == value) {
        return out.extend_from_slice(name.as_bytes());
    }
    let (mut names, mut rest) = (Vec::new(), value);
    for &(name, bits) in constants.iter().rev().filter(|constant| *flags && constant.1 != 0) {
        if rest & bits == bits {
            names.insert(0, name);
            rest &= !bits;
        }
    }
    if rest == 0 {
        out.extend_from_slice(names.join(", ").as_bytes())
    } else {
        towada_values::write_integer(value, out)
    }
}

fn printers<'a>(c: &Call<'a>, first: usize) -> Result<Vec<Printer<'a>>> {
    (first..c.args.len()).map(|index| Printer::of(c, &c.args[index], c.arg_type(index))).collect()
}

/// Values as [`LibraryType::boxed`](super::LibraryType::boxed) passes them, if their signature says that they are enums.
fn boxed(values: &ArrayRef, ty: &Type, declared: &TypeRef) -> (ArrayRef, Type) {
    if !ENUMS.contains(&declared.name()) {
        return (values.clone(), ty.clone());
    }
    let kind = Kind::Struct([Column::new(declared.name(), ty.clone())].into());
    (struct_array(vec![values.clone()], values.len(), None), Type::required(kind))
}

fn to_string(c: &Call) -> Result<ArrayRef> {
    let kind = &c.arg_type(0).kind;
    if kind.is_reference() {
        c.required(0)?;
    }
    if *kind == Kind::String { c.args[0].column(c.rows) } else { formatted(c, "") }
}

fn formatted(c: &Call, default: &'static str) -> Result<ArrayRef> {
    let (values, ty) = boxed(&c.args[0].array, c.arg_type(0), &c.member().signature.owner);
    let values = c.args[0].with(values);
    let (printer, kind) = (Printer::of(c, &values, &ty)?, &ty.kind);
    let (formats, cultures) = (c.optional::<Option<&str>>("format")?, Cultures::new(c)?);
    let mut styles = c.memo(formats.is_scalar() && cultures.is_scalar());
    write_texts(c.rows, |row, out| {
        let key = || Ok((formats.at(row).flatten().unwrap_or(default), cultures.at(row) as i32));
        printer.write(row, styles.get(key, |format, _| Ok(Style::new(kind, format, cultures.at(row))))?, out)
    })
}

pub(super) fn concat(c: &Call) -> Result<ArrayRef> {
    let values = printers(c, 0)?;
    write_texts(c.rows, |row, out| values.iter().try_for_each(|value| value.plain(row, out)))
}

/// The type of the items of anything enumerable.
pub(super) fn item_type(ty: &Type) -> Type {
    match &ty.kind {
        Kind::String => Type::required(Kind::Char),
        Kind::Bytes => Type::required(Kind::U8),
        Kind::Struct(fields) => item_type(&fields[fields.len() - 1].ty),
        _ => ty.element().expect("the binder passes a sequence"),
    }
}

fn join_items(c: &Call) -> Result<ArrayRef> {
    let (separator, index) = (c.optional::<Option<Text>>("separator")?, c.position("values").unwrap_or_default());
    let lists: Lists = slice(c, c.lists(index)?, "startIndex", "count")?;
    let (items, ty) = match &c.member().signature.parameters[index].ty {
        TypeRef::Named(_, item) => boxed(&lists.items, &item_type(c.arg_type(index)), &item[0]),
        _ => (lists.items.clone(), Type::STRING),
    };
    let items = Printer::new(c, &items, &ty)?;
    write_texts(c.rows, |row, out| {
        let (range, separator) = (lists.range(row), separator.at(row).flatten().unwrap_or_default());
        range.clone().try_for_each(|item| {
            if item > range.start {
                out.push_text(separator)?;
            }
            items.plain(item, out)
        })
    })
}

/// A piece of a composite format: a text, then perhaps an argument's number, width and style.
type Segment = (String, Option<(usize, i32, Style)>);

/// Follows Framework, where `}}` inside an item's format is a brace of that format.
fn parse_composite<'k>(
    format: &str,
    culture: Culture,
    kind: impl Fn(usize) -> Option<&'k Kind>,
) -> Result<Vec<Segment>> {
    let invalid = || Fault::thrown("FormatException", "Input string was not in a correct format.").on(format);
    // Reads up to a brace that is not doubled.
    let text = |rest: &mut &str| {
        let mut text = String::new();
        while let Some(next) = rest.chars().next() {
            let doubled = rest.starts_with("{{") || rest.starts_with("}}");
            if matches!(next, '{' | '}') && !doubled {
                break;
            }
            text.push(next);
            *rest = &rest[next.len_utf8() + usize::from(doubled)..];
        }
        text
    };
    let eat = |rest: &mut &str, token| rest.strip_prefix::<char>(token).map(|after| *rest = after).is_some();
    let number = |rest: &mut &str| {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        *rest = after.trim_start_matches(' ');
        digits.parse::<i32>().ok().filter(|&number| number < 10_000_000).ok_or_else(invalid)
    };
    let (rest, mut segments) = (&mut { format }, Vec::new());
    loop {
        let before = text(rest);
        if rest.is_empty() {
            segments.push((before, None));
            return Ok(segments);
        }
        eat(rest, '{').then_some(()).ok_or_else(invalid)?;
        let (index, mut width) = (number(rest)? as usize, 0);
        if eat(rest, ',') {
            *rest = rest.trim_start_matches(' ');
            width = if eat(rest, '-') { -number(rest)? } else { number(rest)? };
        }
        let style = if eat(rest, ':') { text(rest) } else { String::new() };
        eat(rest, '}').then_some(()).ok_or_else(invalid)?;
        let missing =
            || Fault::thrown("FormatException", format!("There is no argument {index} to format.")).on(format);
        segments.push((before, Some((index, width, Style::new(kind(index).ok_or_else(missing)?, &style, culture)))));
    }
}

fn format(c: &Call) -> Result<ArrayRef> {
    let first = c.position("args").unwrap_or_default();
    let (formats, cultures) = (c.read::<&str>(first - 1)?, Cultures::new(c)?);
    // An array of strings is itself the `object[]`.
    let spread = c.args.len() == first + 1 && c.arg_type(first).element().is_some_and(|item| item.kind == Kind::String);
    let lists = spread.then(|| c.lists(first)).transpose()?;
    let values = match &lists {
        Some(lists) => vec![Printer::new(c, &lists.items, &Type::STRING)?],
        None => printers(c, first)?,
    };
    let kind =
        |index| if spread { Some(&Kind::String) } else { values.get(index).map(|_| &c.arg_type(first + index).kind) };
    let mut parsed = c.memo(formats.is_scalar() && cultures.is_scalar());
    write_texts(c.rows, |row, out| {
        let key = || Ok((formats.at(row), cultures.at(row) as i32));
        for (before, item) in parsed.get(key, |format, _| parse_composite(format, cultures.at(row), kind))?.iter() {
            out.push(before)?;
            let Some((index, width, style)) = item else { continue };
            let start = out.bytes.len();
            match lists.as_ref().map(|lists| lists.range(row).nth(*index)) {
                None => values[*index].write(row, style, out)?,
                Some(Some(item)) => values[0].plain(item, out)?,
                Some(None) => {
                    return Err(Fault::thrown("FormatException", format!("There is no argument {index} to format.")));
                }
            }
            if *width != 0 {
                out.align(start, *width)?;
            }
        }
        Ok(())
    })
}
