//! Column values as they are spelt in the names of files, in both directions.

use towada_ir::{Column, DatePart, Diagnostic, Kind, PathPart, PathPattern, Result, Value};
use towada_values::{
    self as values, Clock, Culture, DateTime, DateTimeStyles, Decimal, Guid, GuidFormat, NumberStyles,
};

/// The value that some text in a name stands for, if it is one of this kind.
pub(crate) fn parse_value(text: &str, kind: &Kind, clock: &Clock) -> Option<Value> {
    fn integer<T: values::Integer>(text: &str) -> Option<i128> {
        values::parse_integer::<T>(text.as_bytes(), NumberStyles::LEADING_SIGN, Culture::Invariant).ok().map(Into::into)
    }
    let (bytes, culture) = (text.as_bytes(), Culture::Invariant);
    Some(match kind {
        Kind::String => Value::string(text),
        Kind::Bool => Value::Bool(values::parse_bool(bytes).ok()?),
        Kind::I8 => Value::Int(integer::<i8>(text)? as i64),
        Kind::I16 => Value::Int(integer::<i16>(text)? as i64),
        Kind::I32 => Value::Int(integer::<i32>(text)? as i64),
        Kind::I64 => Value::Int(integer::<i64>(text)? as i64),
        Kind::U8 => Value::UInt(integer::<u8>(text)? as u64),
        Kind::U16 => Value::UInt(integer::<u16>(text)? as u64),
        Kind::U32 => Value::UInt(integer::<u32>(text)? as u64),
        Kind::U64 => Value::UInt(integer::<u64>(text)? as u64),
        Kind::F32 => Value::real(values::parse_f32(bytes, NumberStyles::FLOAT, culture).ok()?.into()),
        Kind::F64 => Value::real(values::parse_f64(bytes, NumberStyles::FLOAT, culture).ok()?),
        Kind::Decimal => Value::Fixed(values::parse_decimal(bytes, NumberStyles::FLOAT, culture).ok()?.to_bytes()),
        Kind::Char => Value::UInt(u16::try_from(text.parse::<char>().ok()?).ok()?.into()),
        Kind::DateTime => Value::Int(DateTime::parse(bytes, DateTimeStyles::NONE, clock).ok()?.0),
        Kind::Guid => Value::Fixed(Guid::parse(bytes).ok()?.0),
        _ => return None,
    })
}

/// A date's parts from the year down, where this part stands among them, and its least and most digits.
pub(crate) fn date_field(part: DatePart) -> (usize, std::ops::RangeInclusive<usize>) {
    let (index, padded) = match part {
        DatePart::Year => return (0, 4..=4),
        DatePart::Month(padded) => (1, padded),
        DatePart::Day(padded) => (2, padded),
        DatePart::Hour(padded) => (3, padded),
        DatePart::Minute(padded) => (4, padded),
        DatePart::Second(padded) => (5, padded),
    };
    (index, 1 + usize::from(padded)..=2)
}

/// The date with these parts. A missing one takes its lowest value.
pub(crate) fn date_of([year, month, day, hour, minute, second]: [Option<i32>; 6]) -> Option<Value> {
    let date = DateTime::from_date(year.unwrap_or(1), month.unwrap_or(1), day.unwrap_or(1)).ok()?;
    Some(Value::Int(date.at(hour.unwrap_or(0), minute.unwrap_or(0), second.unwrap_or(0), 0).ok()?.0))
}

/// An output's path for one row, whose values `value` gives.
pub fn spell_path(pattern: &PathPattern, columns: &[Column], value: &dyn Fn(usize) -> Value) -> Result<String> {
    let mut path = String::new();
    for (index, part) in pattern.parts.iter().enumerate() {
        match *part {
            PathPart::Text(ref text) => path.push_str(text),
            // One file holds any number of rows, so there is never a second.
            PathPart::Any => path.push_str("0000000"),
            PathPart::Column(column, part) => {
                path.push_str(&spell_in_path(&value(column), &columns[column], part)?);
                let ends_name = pattern
                    .parts
                    .get(index + 1)
                    .is_none_or(|next| matches!(next, PathPart::Text(text) if text.starts_with('/')));
                if ends_name && ["", "."].contains(&path.rsplit('/').next().unwrap_or_default()) {
                    let message = format!(
                        "`{}` is empty in a row, which leaves a file or folder with no name",
                        columns[column].name
                    );
                    return Err(Diagnostic::error(message)
                        .help("leave such rows out, or put text beside the column in the path"));
                }
            }
        }
    }
    Ok(path)
}

fn spell_in_path(value: &Value, column: &Column, part: Option<DatePart>) -> Result<String> {
    match (value, part) {
        (Value::Null, _) => {
            let message = format!("`{}` is null in a row, and a path cannot hold a null", column.name);
            Err(Diagnostic::error(message).help("leave such rows out, or give the column a value with ??"))
        }
        (&Value::Int(bits), Some(part)) => {
            let (time, (index, digits)) = (DateTime(bits), date_field(part));
            let number = [time.year(), time.month(), time.day(), time.hour(), time.minute(), time.second()][index];
            Ok(format!("{number:0width$}", width = digits.start()))
        }
        _ => Ok(spell_value(value, &column.ty.kind)),
    }
}

/// A constant as plain text. A date is in ISO 8601, to the second unless it has more.
pub fn spell_value(value: &Value, kind: &Kind) -> String {
    let mut text = Vec::new();
    match (value, kind) {
        (Value::Null, _) => return "null".to_owned(),
        (Value::String(text), _) => return text.to_string(),
        (Value::List(items), _) => return format!("[{} items]", items.len()),
        (&Value::UInt(unit), Kind::Char) => return String::from_utf16_lossy(&[unit as u16]),
        (&Value::Int(bits), Kind::DateTime) => {
            let time = DateTime(bits);
            let ((year, month, day), fraction) = (time.ymd(), time.ticks() % 10_000_000);
            let fraction = if fraction == 0 { String::new() } else { format!(".{fraction:07}") };
            return format!(
                "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}{fraction}",
                time.hour(),
                time.minute(),
                time.second()
            );
        }
        (&Value::Int(ticks), Kind::TimeSpan) => values::TimeSpan(ticks).write(&mut text),
        (&Value::Int(number), _) => values::write_integer(number, &mut text),
        (&Value::UInt(number), _) => values::write_integer(number, &mut text),
        (&Value::Bool(truth), _) => values::write_bool(truth, &mut text),
        (Value::Real(real), Kind::F32) => values::write_f32(real.get() as f32, &mut text),
        (Value::Real(real), _) => values::write_f64(real.get(), &mut text),
        (&Value::Fixed(bytes), Kind::Decimal) => values::write_decimal(Decimal::from_bytes(bytes), &mut text),
        (&Value::Fixed(bytes), _) => Guid(bytes).write(GuidFormat::Hyphens, &mut text),
        (Value::Bytes(bytes), _) => values::write_hex(bytes, &mut text),
    }
    String::from_utf8_lossy(&text).into_owned()
}
