//! A script's text, its language, and places in it.

use std::io::{ErrorKind, Read};
use std::path::Path;

use towada_ir::{Diagnostic, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Usql,
    #[value(hide = true)]
    Hive,
    #[value(hide = true)]
    Presto,
    #[value(hide = true)]
    Pig,
    #[value(hide = true)]
    Szl,
}

impl Language {
    /// The language that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "usql" => Self::Usql,
            "hql" | "q" => Self::Hive,
            "sql" => Self::Presto,
            "pig" => Self::Pig,
            "szl" => Self::Szl,
            _ => return None,
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Usql => "U-SQL",
            Self::Hive => "HiveQL",
            Self::Presto => "Presto SQL",
            Self::Pig => "Pig Latin",
            Self::Szl => "Sawzall",
        }
    }
}

pub struct Script {
    /// What messages call it.
    pub name: String,
    pub language: Language,
    pub text: String,
    pub(crate) code_behind: Option<String>,
    line_starts: Vec<usize>,
}

/// A place as an editor shows it, counting from 1.
pub struct Position {
    pub line: usize,
    pub column: usize,
    /// The bytes of the line, without its end.
    pub line_range: std::ops::Range<usize>,
}

impl Script {
    pub fn new(name: String, language: Language, text: String) -> Self {
        let ends_line = |&(at, end): &(usize, &str)| end == "\n" || !text[at + 1..].starts_with('\n');
        let starts = text.match_indices(['\n', '\r']).filter(ends_line).map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(starts).collect();
        Self { name, language, text, code_behind: None, line_starts }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark, and the code-behind file beside it.
    pub fn read(path: &Path, language: Language) -> Result<Self> {
        let (text, is_damaged) =
            read_text(path)?.ok_or_else(|| Diagnostic::io("read", path.display(), &ErrorKind::NotFound.into()))?;
        let mut script = Self::new(path.display().to_string(), language, text);
        if let Some(at) = script.text.find('\u{fffd}').filter(|_| is_damaged) {
            let Position { line, column, .. } = script.position(at);
            let message = format!("{}:{line}:{column}: the script has bytes that are not UTF-8", script.name);
            return Err(Diagnostic::error(message).help("save it as UTF-8, or as UTF-16 with a byte order mark"));
        }
        if language == Language::Usql && path.is_file() {
            script.code_behind = read_text(&path.with_added_extension("cs"))?.map(|(text, _)| text);
        }
        Ok(script)
    }

    pub(crate) fn stem(&self) -> &str {
        Path::new(&self.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    /// The line of a byte, counting from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line(offset);
        let (start, next) =
            (self.line_starts[line - 1], self.line_starts.get(line).map_or(self.text.len(), |&next| next));
        let length = self.text[start..next].trim_end_matches(['\r', '\n']).len();
        Position { line, column: self.text[start..offset].chars().count() + 1, line_range: start..start + length }
    }
}

/// A source file's text if it exists, and whether any bytes had to be replaced.
fn read_text(path: &Path) -> Result<Option<(String, bool)>> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path)
        .and_then(|file| file.take(limits::SCRIPT_SIZE.max as u64 + 1).read_to_end(&mut bytes))
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Diagnostic::io("read", path.display(), &error)),
        Ok(length) if length > limits::SCRIPT_SIZE.max => {
            Err(limits::SCRIPT_SIZE.exceeded(format_args!("{}:1:1: the script is too long", path.display())))
        }
        Ok(_) => {
            let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
            Ok(Some((text.into_owned(), is_damaged)))
        }
    }
}
