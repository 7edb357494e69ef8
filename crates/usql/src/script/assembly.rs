//! Assemblies, resources and code-behind. None can run yet, but what a script needs of them is reported.

use std::sync::Arc;

use foldhash::HashSet;
use towada_ir::{Diagnostic, Result};

use super::{Compiler, absent_object};
use crate::files::decode_path;
use crate::syntax::ast::{Expr, Path};

#[rustfmt::skip]
const COGNITIVE_ASSEMBLIES: [&str; 8] = [
    "FaceSdk", "ImageCommon", "ImageEmotion", "ImageOcr", "ImageTagging", "TextCommon", "TextKeyPhrase", "TextSentiment",
];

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
    /// An assembly that the script `creates` is remembered, so that its references report nothing more.
    pub(super) fn refuse_assembly(&mut self, name: &Path, creates: bool) -> Result<()> {
        self.assemblies.extend(creates.then(|| name.last().text.clone()));
        Err(Diagnostic::unsupported("assemblies in the catalog"))
    }

    pub(super) fn reference(&mut self, assembly: &Path, system: bool) -> Result<()> {
        self.frame.imports.user_code |= !system;
        let name = &*assembly.last().text;
        let unsupported = |feature: &str| Err(Diagnostic::unsupported(feature).at(assembly.span));
        match name {
            // Json.NET comes with .NET, so it needs no registering.
            _ if system || name == "Newtonsoft.Json" || self.assemblies.contains(name) => Ok(()),
            "ExtR" => unsupported("the R extension"),
            "ExtPython" => unsupported("the Python extension"),
            _ if COGNITIVE_ASSEMBLIES.contains(&name) => unsupported("the Cognitive extensions"),
            _ => Err(absent_object("assembly", assembly, assembly.span)),
        }
    }

    /// Only user code reads a resource, and that is refused where it is used.
    pub(super) fn deploy(&self, path: &Expr) -> Result<()> {
        self.require_file(&decode_path(&self.text(path)?)?, path.span)
    }
}
