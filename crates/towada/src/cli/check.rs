//! `towada check`: which scripts would run, and what stands in the way of the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use towada::{Cause, Diagnostic, Language, Script, Session};
use walkdir::{DirEntry, WalkDir};

use super::report::{escape, show};
use super::{Format, SessionArgs, Stop, language_of, print};

#[derive(Args)]
pub(crate) struct Check {
    /// Scripts, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// In a folder, only this language's files; for a file, its language
    #[arg(short, long, value_name = "LANG")]
    language: Option<Language>,
    #[command(flatten)]
    session: SessionArgs,
    /// `json` is one object a line, for each script
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Needs,
    Unsupported,
    Error,
}

#[derive(Serialize)]
struct Verdict {
    path: String,
    status: Status,
    /// What is needed or unsupported, and each error with its place.
    causes: Vec<String>,
    /// What the summary counts the script under: the causes of its status.
    #[serde(skip)]
    labels: BTreeSet<String>,
}

impl Check {
    pub(super) fn execute(self) -> Result<(), Stop> {
        let session = self.session.open(None)?;
        let mut verdicts = Vec::new();
        for path in &self.paths {
            for (path, language) in scripts_in(path, self.language)? {
                let (script, diagnostics) = diagnose(&session, &path, language);
                let verdict = Verdict::new(&path, script.as_ref(), &diagnostics);
                match self.format {
                    Format::Json => print(&(serde_json::to_string(&verdict).expect("a verdict is plain data") + "\n"))?,
                    Format::Text => {
                        // One script's user wants every detail; a folder's wants to see the faults.
                        let is_wanted = |diagnostic: &Diagnostic| {
                            self.paths == [path.clone()] || status_of(diagnostic) == Status::Error
                        };
                        show(&diagnostics.into_iter().filter(is_wanted).collect::<Vec<_>>(), script.as_ref());
                        print(&verdict.line())?;
                    }
                }
                verdicts.push(verdict);
            }
        }
        if verdicts.is_empty() {
            return Err(Diagnostic::error("there is no script to check")
                .help("a U-SQL script's name ends in .usql")
                .into());
        }
        if self.format == Format::Text {
            print(&summary(&verdicts))?;
        }
        if verdicts.iter().all(|verdict| verdict.status <= Status::Needs) { Ok(()) } else { Err(Stop::Reported) }
    }
}

/// A script and its language, or else a path that cannot be read and the reason.
type Found = (PathBuf, Result<Language, Diagnostic>);

fn scripts_in(path: &Path, language: Option<Language>) -> Result<Vec<Found>, Stop> {
    if !path.is_dir() {
        let absent = path.metadata().map_err(|error| Diagnostic::io("read", path.display(), &error));
        return Ok(vec![(
            path.to_owned(),
            if let Err(fault) = absent { Err(fault) } else { Ok(language_of(path, language)?) },
        )]);
    }
    let is_build_output = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && ["bin", "obj"].iter().any(|name| entry.file_name().eq_ignore_ascii_case(name))
    };
    let script = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) => {
            let own = Language::of(entry.path())
                .filter(|&own| !entry.path().is_dir() && language.is_none_or(|wanted| wanted == own))?;
            Some((entry.into_path(), Ok(own)))
        }
        Err(error) => Some((error.path().unwrap_or(path).to_owned(), Err(Diagnostic::error(error.to_string())))),
    };
    Ok(WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_build_output(entry))
        .filter_map(script)
        .collect())
}

fn diagnose(
    session: &Session,
    path: &Path,
    language: Result<Language, Diagnostic>,
) -> (Option<Script>, Vec<Diagnostic>) {
    match language.and_then(|language| Script::read(path, language)) {
        Err(fault) => (None, vec![fault]),
        Ok(script) => {
            let diagnostics = session.check(&script);
            (Some(script), diagnostics)
        }
    }
}

fn status_of(diagnostic: &Diagnostic) -> Status {
    match diagnostic.cause {
        _ if !diagnostic.is_error() => Status::Ok,
        Cause::Needs(_) => Status::Needs,
        Cause::Unsupported(_) => Status::Unsupported,
        Cause::Fault | Cause::Raised => Status::Error,
    }
}

impl Verdict {
    fn new(path: &Path, script: Option<&Script>, diagnostics: &[Diagnostic]) -> Self {
        let status = diagnostics.iter().map(status_of).max().unwrap_or(Status::Ok);
        let (mut causes, mut seen, mut labels) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for diagnostic in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
            let line = diagnostic
                .span
                .zip(script)
                .map(|(span, script)| format!("line {}: ", script.line(span.start as usize)));
            let (cause, label) = match &diagnostic.cause {
                Cause::Needs(what) | Cause::Unsupported(what) => (what.clone(), what.clone()),
                Cause::Fault | Cause::Raised => (line.unwrap_or_default() + &diagnostic.message, kind_of(diagnostic)),
            };
            labels.extend((status_of(diagnostic) == status).then_some(label));
            causes.extend(seen.insert(cause.clone()).then_some(cause));
        }
        Self { path: path.display().to_string(), status, causes, labels }
    }

    fn line(&self) -> String {
        let status = ["ok", "needs", "unsupported", "error"][self.status as usize];
        let labels: Vec<&str> = self.labels.iter().map(String::as_str).collect();
        escape(&format!("{status:<12}{}{}{}", self.path, if labels.is_empty() { "" } else { ": " }, labels.join(", ")))
            + "\n"
    }
}

/// What faults of one kind have in common, so that they count together.
fn kind_of(fault: &Diagnostic) -> String {
    match fault.span {
        None => "the file cannot be read".to_owned(),
        Some(_) if fault.message.starts_with("expected ") => "a syntax error".to_owned(),
        Some(_) => towada_ir::excerpt(&fault.message.split('`').step_by(2).collect::<Vec<_>>().join("<name>")),
    }
}

fn summary(verdicts: &[Verdict]) -> String {
    let mut text = format!("\n{} script{} checked\n", verdicts.len(), if verdicts.len() == 1 { "" } else { "s" });
    let headings = [
        (Status::Ok, "compile"),
        (Status::Needs, "need something supplied"),
        (Status::Unsupported, "use what towada does not support"),
        (Status::Error, "have errors"),
    ];
    for (status, heading) in headings {
        let scripts: Vec<&Verdict> = verdicts.iter().filter(|verdict| verdict.status == status).collect();
        text += &format!("{:>6} {heading}\n", scripts.len());
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        scripts.iter().flat_map(|verdict| &verdict.labels).for_each(|label| *counts.entry(label).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        text.extend(counts.into_iter().map(|(label, count)| format!("{count:>12} {}\n", escape(label))));
    }
    text
}
