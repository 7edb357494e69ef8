//! A first look at a file of any format: how to read it, and its first rows as text.

use towada_ir::{CodePage, Column, Diagnostic, InputFormat, Kind, OutputFormat, Result, Settings, Type, Value};

use crate::file::OpenFile;
use crate::text::{Guess, sniff};
use crate::{Description, Encoder, InputFile, ReadError, ReadPlan, clock_of, describe};

pub struct Preview {
    pub guess: Guess,
    /// For Parquet and ORC.
    pub description: Option<Description>,
}

impl Preview {
    /// The file's first bytes give its format. `page` is the encoding of text without a byte order mark.
    pub fn new(file: &InputFile, page: CodePage) -> Result<Self> {
        let mut start = vec![0; file.status.length.min(16) as usize];
        OpenFile::open_exact(file)?.read_at(&mut start, 0)?;
        let is_binary = start.iter().any(|&byte| byte < b'\t' || (b'\x0E'..b' ').contains(&byte));
        let format = match start.as_slice() {
            [b'P', b'A', b'R', b'1' | b'E', ..] if is_binary => InputFormat::Parquet,
            [b'O', b'R', b'C', ..] if is_binary || file.name.to_lowercase().ends_with(".orc") => InputFormat::Orc,
            _ => return Ok(Self { guess: sniff(file, page, &clock_of(&Settings::default())?)?, description: None }),
        };
        let description = describe(&format, file)?;
        let mut guess = Guess { format, fields: Vec::new(), doubts: Vec::new() };
        for (name, ty) in &description.columns {
            declare(name, ty.as_ref(), &mut guess);
        }
        let mut names = std::collections::HashSet::new();
        guess.fields.retain(|field| names.insert(field.name.clone()));
        Ok(Self { guess, description: Some(description) })
    }

    /// Up to `count` rows, each value as [`show`] gives it.
    pub fn rows(&self, file: &InputFile, count: usize) -> Result<Vec<Vec<String>>> {
        let (fields, mut rows) = (&self.guess.fields, Vec::new());
        let plan = ReadPlan::new(&self.guess.format, fields, &Vec::from_iter(0..fields.len()), &Settings::default())?;
        let fault = |error| match error {
            ReadError::Fault(fault) => fault,
            ReadError::BadSplit => Diagnostic::error("a whole file was taken for a part"),
        };
        let mut reader = plan.open(file, 0..file.status.length).map_err(fault)?;
        while rows.len() < count
            && let Some(batch) = reader.next_batch().map_err(fault)?
        {
            for row in 0..batch.rows.min(count - rows.len()) {
                let cell = |(array, field): (_, &Column)| {
                    show(&towada_kernels::value_at(array, row, &field.ty), &field.ty.kind)
                };
                rows.push(batch.columns.iter().map(|array| &**array).zip(fields).map(cell).collect::<Result<_>>()?);
            }
        }
        Ok(rows)
    }
}

/// Adds a column to the guess. A struct's fields become columns with dotted names.
fn declare(name: &str, ty: Option<&Type>, guess: &mut Guess) {
    fn has_struct(ty: &Type) -> bool {
        match &ty.kind {
            Kind::Array(item) => has_struct(item),
            Kind::Map(key, value) => key.kind.is_nested() || has_struct(value),
            kind => kind.is_nested(),
        }
    }
    match ty {
        Some(Type { kind: Kind::Struct(fields), nullable }) => {
            for field in fields.iter() {
                let ty = Type { nullable: field.ty.nullable || *nullable, ..field.ty.clone() };
                declare(&format!("{name}.{}", field.name), Some(&ty), guess);
            }
        }
        Some(ty) if !has_struct(ty) => guess.fields.push(Column::new(name, ty.clone())),
        _ => guess.doubts.push(format!("`{name}` is left out: no U-SQL type holds it.")),
    }
}

/// A value as JSON spells it, but without the quotes around a scalar.
pub fn show(value: &Value, kind: &Kind) -> Result<String> {
    if let Some(text) = value.as_str() {
        return Ok(text.to_owned());
    }
    let (column, mut line) = (Column::new("", Type::optional(kind.clone())), Vec::new());
    let array = towada_kernels::array_of(std::slice::from_ref(value), &column.ty);
    Encoder::new(&OutputFormat::JsonLines, &[column], "", &Settings::default())?.encode(&[array], 1, &mut line)?;
    Ok(String::from_utf8_lossy(&line[r#"{"":"#.len()..line.len() - "}\n".len()]).trim_matches('"').to_owned())
}
