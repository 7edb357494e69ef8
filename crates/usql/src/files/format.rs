//! The built-in extractors and outputters, and their parameters.

use towada_ir::{
    CharFormat, CodePage, Column, Diagnostic, InputFormat, OutputFormat, Result, TextDialect, TextInput, TextOutput,
    Value, closest,
};

use super::built_in_call;
use super::columnar::check_orc;
use crate::csharp::{Ty, evaluate, needs_dotnet};
use crate::script::{Compiler, already_reported};
use crate::syntax::ast::{Argument, Expr, ExprKind};

const DIALECT: [&str; 7] =
    ["delimiter", "rowDelimiter", "quoting", "escapeCharacter", "nullEscape", "encoding", "charFormat"];

/// A call's arguments by name.
type Parameters<'e> = Vec<(&'e str, &'e Expr)>;

enum BuiltIn<'e> {
    /// With its default delimiter.
    Text(char, Parameters<'e>),
    Json(&'e [Argument]),
    Parquet(&'e [Argument]),
    Orc(&'e [Argument]),
}

impl Compiler<'_> {
    pub(super) fn extractor(&self, using: &Expr) -> Result<InputFormat> {
        let (delimiter, parameters) = match self.built_in(using, "Extractors", &["skipFirstNRows", "silent"])? {
            BuiltIn::Text(delimiter, parameters) => (delimiter, parameters),
            BuiltIn::Json(arguments) => {
                let encoding = named(arguments, &["encoding"], None)?.pop().map(|(_, value)| self.encoding(value));
                return Ok(InputFormat::JsonLines(encoding.transpose()?.unwrap_or(CodePage::UTF8)));
            }
            BuiltIn::Parquet(arguments) => return named(arguments, &[], None).map(|_| InputFormat::Parquet),
            BuiltIn::Orc(arguments) => return named(arguments, &[], None).map(|_| InputFormat::Orc),
        };
        let mut input = TextInput::new(self.dialect(delimiter, &parameters)?);
        for (name, value) in parameters {
            match name {
                "skipFirstNRows" => input.skip_rows = self.count(value)?,
                "silent" => input.silent = self.flag(value)?,
                _ => {}
            }
        }
        Ok(InputFormat::Text(input))
    }

    /// `columns` are those that are written, if they are known.
    pub(super) fn outputter(&self, using: &Expr, columns: Option<&[Column]>) -> Result<OutputFormat> {
        let columnar = |arguments| self.columnar_output(arguments, columns.ok_or_else(already_reported)?);
        let (delimiter, parameters) = match self.built_in(using, "Outputters", &["outputHeader", "dateTimeFormat"])? {
            BuiltIn::Text(delimiter, parameters) => (delimiter, parameters),
            BuiltIn::Json(arguments) => return named(arguments, &[], None).map(|_| OutputFormat::JsonLines),
            BuiltIn::Parquet(arguments) => return columnar(arguments).map(OutputFormat::Parquet),
            BuiltIn::Orc(arguments) => {
                let output = columnar(arguments)?;
                return check_orc(&output).map(|()| OutputFormat::Orc(output));
            }
        };
        let mut output = TextOutput::new(self.dialect(delimiter, &parameters)?);
        for (name, value) in parameters {
            match name {
                "outputHeader" => output.header = self.flag(value)?,
                "dateTimeFormat" => {
                    output.date_time_format = self.optional_text(value)?.unwrap_or(output.date_time_format)
                }
                _ => {}
            }
        }
        Ok(OutputFormat::Text(output))
    }

    /// `class` is `Extractors` or `Outputters`, and `own` the parameters that only its text formats have.
    fn built_in<'e>(&self, using: &'e Expr, class: &str, own: &[&'static str]) -> Result<BuiltIn<'e>> {
        let role = class.trim_end_matches('s').to_lowercase();
        let usual = format!("the built-in ones are {class}.Csv(), Tsv(), Text(), Json(), Parquet() and Orc()");
        let unknown = Diagnostic::error(format!("this is not an {role}")).help(usual);
        let Some((found, method, arguments)) =
            built_in_call(using).filter(|call| closest(call.0, ["Extractors", "Outputters"]).is_some())
        else {
            let is_code = matches!(using.kind, ExprKind::New(_) | ExprKind::Cast(..) | ExprKind::Conditional(..))
                || matches!(using.kind, ExprKind::Postfix(..)) && using.dotted().is_none();
            return Err(if is_code { needs_dotnet(format!("a user-defined {role}")) } else { unknown });
        };
        let known = [&DIALECT[..], own].concat();
        // Overloads take an encoding, or a delimiter, as a first argument with no name.
        let is_encoding = |argument: &Argument| argument.name.is_none() && self.encoding(&argument.value).is_ok();
        let leading = Some(if arguments.first().is_some_and(is_encoding) { "encoding" } else { "delimiter" });
        match method {
            _ if found != class => Err(unknown),
            "Text" => Ok(BuiltIn::Text(',', named(arguments, &known, leading)?)),
            "Csv" | "Tsv" => {
                let parameters = named(arguments, &known, leading)?;
                if let Some((_, value)) = parameters.iter().find(|parameter| parameter.0 == "delimiter") {
                    let error = Diagnostic::error(format!("{class}.{method} has a fixed delimiter")).at(value.span);
                    return Err(error.help(format!("write `{class}.Text(delimiter: ...)`")));
                }
                Ok(BuiltIn::Text(if method == "Csv" { ',' } else { '\t' }, parameters))
            }
            "Json" => Ok(BuiltIn::Json(arguments)),
            "Parquet" => Ok(BuiltIn::Parquet(arguments)),
            "Orc" => Ok(BuiltIn::Orc(arguments)),
            _ => Err(unknown),
        }
    }

    fn dialect(&self, delimiter: char, parameters: &Parameters<'_>) -> Result<TextDialect> {
        let mut dialect = TextDialect::new(delimiter);
        for &(name, value) in parameters {
            let invalid = |rule: &str| Diagnostic::error(format!("`{name}` must be {rule}")).at(value.span);
            let single = |text: String| text.parse::<char>().map_err(|_| invalid("one character"));
            match name {
                "delimiter" => dialect.delimiter = single(self.optional_text(value)?.unwrap_or_default())?,
                "escapeCharacter" => dialect.escape = self.optional_text(value)?.map(single).transpose()?,
                "rowDelimiter" => {
                    dialect.row_delimiter = self.optional_text(value)?.filter(|text| !text.is_empty());
                    if dialect.row_delimiter.as_ref().is_some_and(|text| text != "\r\n" && text.chars().count() > 1) {
                        return Err(invalid(r#"one character, or "\r\n""#));
                    }
                }
                "quoting" => dialect.quoting = self.flag(value)?,
                "nullEscape" => dialect.null_text = self.optional_text(value)?,
                "encoding" => dialect.encoding = self.encoding(value)?,
                "charFormat" => {
                    dialect.char_format = match self.optional_text(value)?.as_deref() {
                        Some("uint16") | None => CharFormat::Code,
                        Some("string") => CharFormat::Character,
                        Some(_) => return Err(invalid(r#""uint16" or "string""#)),
                    };
                }
                _ => {}
            }
        }
        let ends_row = |c: char| dialect.row_delimiter.as_deref().unwrap_or("\r\n").contains(c);
        let clash = if dialect.escape.is_some_and(|escape| escape == dialect.delimiter || ends_row(escape)) {
            "the escape character cannot be a delimiter"
        } else if dialect.row_delimiter.is_some() && ends_row(dialect.delimiter) {
            "the column and row delimiters must differ"
        } else if dialect.quoting && dialect.delimiter == '"' {
            "a quote can be the delimiter only with `quoting: false`"
        } else {
            return Ok(dialect);
        };
        Err(Diagnostic::error(clash))
    }

    fn flag(&self, value: &Expr) -> Result<bool> {
        Ok(self.constant(value, &Ty::BOOL)? == Value::Bool(true))
    }

    /// A string or a `char`, since scripts give these parameters either.
    pub(super) fn optional_text(&self, expr: &Expr) -> Result<Option<String>> {
        let value = self.names(None).binder().bind(expr)?;
        let value = if *value.ty.plain() == Ty::CHAR { value } else { crate::csharp::converted(value, &Ty::STRING)? };
        Ok(match evaluate(&value.expr, &self.options.settings)? {
            Value::UInt(unit) => Some(String::from_utf16_lossy(&[unit as u16])),
            other => other.as_str().map(str::to_owned),
        })
    }

    fn encoding(&self, value: &Expr) -> Result<CodePage> {
        let number = self.constant(value, &Ty::named("Encoding", Vec::new()))?.as_i64();
        Ok(number.and_then(|number| number.try_into().ok()).map_or(CodePage::UTF8, CodePage))
    }
}

/// `leading` is the name of a first argument that has none.
pub(super) fn named<'e>(
    arguments: &'e [Argument],
    known: &[&'e str],
    leading: Option<&'e str>,
) -> Result<Parameters<'e>> {
    let mut parameters = Parameters::new();
    for Argument { name, value } in arguments {
        let (text, span) = match (name, leading) {
            (Some(name), _) => (&*name.text, name.span),
            (None, Some(implied)) if parameters.is_empty() => (implied, value.span),
            (None, _) => {
                return Err(Diagnostic::error("this argument needs its name")
                    .at(value.span)
                    .help("write `name: value`"));
            }
        };
        if !known.contains(&text) {
            let cure = match closest(text, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None if known.is_empty() => "it has no parameters".to_owned(),
                None => format!("the parameters are {}", known.join(", ")),
            };
            return Err(Diagnostic::error(format!("there is no parameter `{text}` here")).at(span).help(cure));
        }
        if parameters.iter().any(|parameter| parameter.0 == text) {
            return Err(Diagnostic::error(format!("`{text}` is given twice")).at(span));
        }
        parameters.push((text, value));
    }
    Ok(parameters)
}
