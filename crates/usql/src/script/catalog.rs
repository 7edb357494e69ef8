//! Everything that a script asks of the catalog, assemblies included.
//!
//! There is no catalog yet, so reading an object needs it supplied and changing one is unsupported. What a script
//! creates is still remembered, so that the rest of it is checked.

use std::sync::Arc;

use foldhash::HashSet;
use towada_ir::{Diagnostic, Result, Span};

use super::{Compiler, already_reported};
use crate::files::decode_path;
use crate::syntax::ast::{Action, Catalog, Creation, Expr, Path};

#[rustfmt::skip]
const COGNITIVE_ASSEMBLIES: [&str; 8] = [
    "FaceSdk", "ImageCommon", "ImageEmotion", "ImageOcr", "ImageTagging", "TextCommon", "TextKeyPhrase", "TextSentiment",
];

/// The error for a catalog object that is not there. `kind` is a noun such as `"table"`.
pub(crate) fn absent_object(kind: &str, name: &Path) -> Diagnostic {
    let article = if kind.starts_with('a') { "an" } else { "a" };
    let message = format!("the catalog has no {kind} `{}`", towada_ir::excerpt(&name.to_string()));
    Diagnostic::needs(format!("{article} {kind}"), message)
        .at(name.span)
        .help("this build of towada has no catalog yet")
}

/// The namespaces and types that C# source declares, or nothing if it declares no type.
pub(super) fn declared_names(code: &str) -> HashSet<Arc<str>> {
    let lines = code.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let words: Vec<&str> = lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| !word.is_empty())
        .collect();
    let is_type = |word: &str| matches!(word, "class" | "struct" | "enum" | "interface");
    let declares_type = words.iter().any(|word| is_type(word));
    let declared = words.windows(2).filter(|pair| declares_type && (is_type(pair[0]) || pair[0] == "namespace"));
    declared.map(|pair| pair[1].into()).collect()
}

impl Compiler<'_> {
    fn was_created(&self, object: &'static str, name: &Path) -> bool {
        self.created.contains(&(object, name.last().text.clone()))
    }

    pub(super) fn catalog(&mut self, statement: &Catalog, span: Span) -> Result<()> {
        let message = format!("towada does not support {} yet, since it has no catalog", statement.keywords());
        let refusal = Diagnostic { message, ..Diagnostic::unsupported("catalog statements") };
        self.report.add(refusal.at(Span { end: statement.name.span.end, ..span }));
        let name = statement.name.last().text.clone();
        match &statement.action {
            Action::Create(Creation::Definition(definition)) => {
                self.definitions.insert(name, definition.clone());
            }
            Action::Create(creation) => {
                self.created.insert((statement.object.trim_start_matches("EXTERNAL "), name));
                if let Creation::Table(table) = creation {
                    self.columns(&table.columns)?;
                    table.query.as_ref().map(|query| self.query(query)).transpose()?;
                }
            }
            Action::Rename { to, .. } => {
                self.created.insert((statement.object, to.last().text.clone()));
            }
            Action::Insert(insert) => {
                self.query(&insert.source)?;
            }
            Action::Drop(_) | Action::Alter(_) | Action::Truncate(_) | Action::UpdateStatistics(_) => {}
        }
        Ok(())
    }

    /// `USE`. The `default` database or schema is always there.
    pub(super) fn enter(&self, object: &'static str, default: &str, name: &Path) -> Result<()> {
        let exists = &*name.last().text == default || self.was_created(object, name);
        if exists { Ok(()) } else { Err(absent_object(&object.to_lowercase(), name)) }
    }

    pub(super) fn absent_table(&self, name: &Path) -> Diagnostic {
        let variable = format!("@{name}");
        match &name.parts[..] {
            _ if self.was_created("TABLE", name) => already_reported(),
            [.., schema, _] if &*schema.text == "usql" => Diagnostic::unsupported("catalog views").at(name.span),
            _ if self.frame.variables.contains_key(variable.as_str()) => {
                absent_object("table", name).help(format!("did you mean `{variable}`?"))
            }
            _ => absent_object("table", name),
        }
    }

    pub(super) fn reference(&mut self, assembly: &Path, system: bool) -> Result<()> {
        self.frame.imports.user_code |= !system;
        let name = &*assembly.last().text;
        let unsupported = |feature: &str| Err(Diagnostic::unsupported(feature).at(assembly.span));
        match name {
            // Json.NET comes with .NET, so it needs no registering.
            _ if system || name == "Newtonsoft.Json" || self.was_created("ASSEMBLY", assembly) => Ok(()),
            "ExtR" => unsupported("the R extension"),
            "ExtPython" => unsupported("the Python extension"),
            _ if COGNITIVE_ASSEMBLIES.contains(&name) => unsupported("the Cognitive extensions"),
            _ => Err(absent_object("assembly", assembly)),
        }
    }

    /// Only user code reads a resource, and that is refused where it is used.
    pub(super) fn deploy(&self, path: &Expr) -> Result<()> {
        self.require_file(&decode_path(&self.text(path)?)?, path.span)
    }
}
