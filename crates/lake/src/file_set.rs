//! Finds the files of a set. Only folders are opened, so a predicate on the names can drop files before any is touched.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use towada_ir::{
    Diagnostic, FileInfo, PathPart, PathPattern, Result, Settings, Value, VirtualColumn, VirtualSource, limits,
};
use towada_values::{Clock, DateTime};

use crate::Lake;
use crate::paths::{fixed_folder, is_absence};
use crate::pattern::{Captures, Matcher, levels};

/// A file of a set.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Listed {
    pub path: PathBuf,
    /// As a script would name it.
    pub name: String,
    /// One for each virtual column.
    pub values: Vec<Value>,
    /// These two, and the values that come from them, are known after [`Listed::read_status`].
    pub length: u64,
    pub modified: SystemTime,
    /// Why the file cannot be read, which matters only if no predicate drops it.
    fault: Option<Diagnostic>,
}

impl Listed {
    pub fn read_status(&mut self, columns: &[VirtualColumn]) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)?;
        let status = self.path.metadata().map_err(|error| Diagnostic::io("read", &self.name, &error))?;
        let info = file_info(&status, &self.name)?;
        (self.length, self.modified) = (info.length, info.modified);
        for (value, column) in self.values.iter_mut().zip(columns) {
            match column.source {
                VirtualSource::Length => *value = Value::Int(info.length as i64),
                VirtualSource::Created => *value = Value::Int(DateTime::from_system_time(info.created).0),
                VirtualSource::Modified => *value = Value::Int(DateTime::from_system_time(info.modified).0),
                VirtualSource::Path | VirtualSource::Uri => {}
            }
        }
        Ok(())
    }
}

pub(crate) fn file_info(status: &Metadata, name: &str) -> Result<FileInfo> {
    if !status.is_file() {
        let help = "a pipe or a device has no length to divide among threads; save its contents to a file first";
        return Err(Diagnostic::error(format!("cannot read {name}: it is not a regular file")).help(help));
    }
    let modified = status.modified().map_err(|error| Diagnostic::io("read", name, &error))?;
    Ok(FileInfo { length: status.len(), created: status.created().unwrap_or(modified), modified })
}

/// A file or folder that matches the pattern so far.
struct Found {
    path: PathBuf,
    name: String,
    captures: Captures,
    fault: Option<Diagnostic>,
}

impl Lake {
    /// The files that a pattern names, in the order of their names.
    pub fn list(&self, pattern: &PathPattern, columns: &[VirtualColumn], settings: &Settings) -> Result<Vec<Listed>> {
        let start = pattern.plain().unwrap_or_else(|| fixed_folder(pattern));
        let clock = Clock::new(&settings.time_zone, settings.start_micros)
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        let levels = levels(pattern, &start);
        let mut found = vec![Found {
            path: self.resolve(&start)?,
            name: start,
            captures: Captures::new(columns.len()),
            fault: None,
        }];
        for (depth, level) in levels.iter().enumerate() {
            let wants_files = depth + 1 == levels.len();
            let (mut matcher, mut deeper) = (Matcher::new(level, columns, &clock), Vec::new());
            for folder in found {
                for (name, file_type) in entries(&folder, level)? {
                    let Some(captures) = matcher.matches(&name.to_string_lossy(), &folder.captures) else { continue };
                    let path = folder.path.join(&name);
                    let name =
                        format!("{}{}{}", folder.name, name.to_string_lossy(), if wants_files { "" } else { "/" });
                    let mut entry = Found { path, name, captures, fault: folder.fault.clone() };
                    let mut is_folder = file_type.is_dir();
                    if file_type.is_symlink() {
                        is_folder = entry.path.is_dir();
                        match self.follow(&entry.path, &entry.name) {
                            Ok(target) => entry.path = target,
                            Err(fault) if wants_files => entry.fault = Some(fault),
                            Err(fault) if is_folder || !entry.path.exists() => return Err(fault),
                            Err(_) => {}
                        }
                    }
                    let may_be_reserved = is_folder || file_type.is_symlink();
                    deeper.extend(
                        (is_folder != wants_files && !(may_be_reserved && self.is_reserved(&entry.path)))
                            .then_some(entry),
                    );
                }
                if deeper.len() > limits::FILES_READ.max {
                    return Err(limits::FILES_READ.exceeded(format_args!("{pattern} matches too many files")));
                }
            }
            found = deeper;
        }
        Ok(found.into_iter().filter_map(|found| listed(found, columns)).collect())
    }
}

fn listed(Found { path, name, captures, fault }: Found, columns: &[VirtualColumn]) -> Option<Listed> {
    let mut values = captures.into_values()?;
    for (value, _) in values.iter_mut().zip(columns).filter(|(_, column)| column.source == VirtualSource::Uri) {
        *value = Value::string(name.as_str());
    }
    Some(Listed { path, name, values, length: 0, modified: SystemTime::UNIX_EPOCH, fault })
}

/// The entries of a folder that could match a level, by name. A level with no wildcard needs no listing.
fn entries(folder: &Found, level: &[PathPart]) -> Result<Vec<(std::ffi::OsString, std::fs::FileType)>> {
    let read = |path: &Path| match level {
        [PathPart::Text(name)] if name == ".." => {
            Err(std::io::Error::other("`..` cannot follow a wildcard, as it may lead outside the set"))
        }
        [PathPart::Text(name)] => Ok(vec![(name.into(), path.join(name).symlink_metadata()?.file_type())]),
        _ => {
            path.read_dir()?.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
        }
    };
    match read(&folder.path) {
        Ok(mut entries) => {
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            Ok(entries)
        }
        Err(error) if is_absence(&error) => Ok(Vec::new()),
        Err(error) => Err(Diagnostic::io("list", &folder.name, &error)),
    }
}
