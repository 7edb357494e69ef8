//! Finds the files of a set. Only folders are opened, so a predicate on the names can drop files before any is touched.

use towada_ir::{Diagnostic, PathPart, PathPattern, Result, Settings, Value, VirtualColumn, VirtualSource, limits};
use towada_storage::{Entry, EntryKind, Location, Status};
use towada_values::{Clock, DateTime};

use crate::Lake;
use crate::paths::{fixed_folder, is_absence};
use crate::pattern::{Captures, Matcher, levels};

/// A file of a set.
#[derive(Debug)]
pub struct Listed {
    pub location: Location,
    /// As a script would name it.
    pub name: String,
    /// One for each virtual column. Those that come from the status are known after [`Listed::read_status`].
    pub values: Vec<Value>,
    status: Option<Status>,
    /// Why the file cannot be read, which matters only if no predicate drops it.
    fault: Option<Diagnostic>,
}

impl Listed {
    pub fn read_status(&mut self, columns: &[VirtualColumn]) -> Result<Status> {
        self.fault.take().map_or(Ok(()), Err)?;
        let status = self.status.take().map_or_else(|| self.location.status(), Ok);
        let status = self.status.insert(status.map_err(|error| Diagnostic::io("read", &self.name, &error))?);
        for (value, column) in self.values.iter_mut().zip(columns) {
            match column.source {
                VirtualSource::Length => *value = Value::Int(status.length as i64),
                VirtualSource::Created => *value = Value::Int(DateTime::from_system_time(status.created).0),
                VirtualSource::Modified => *value = Value::Int(DateTime::from_system_time(status.modified).0),
                VirtualSource::Path | VirtualSource::Uri => {}
            }
        }
        Ok(status.clone())
    }
}

/// A file or folder that matches the pattern so far.
struct Found {
    location: Location,
    name: String,
    status: Option<Status>,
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
            location: self.resolve(&start)?,
            status: None,
            name: start,
            captures: Captures::new(columns.len()),
            fault: None,
        }];
        for (depth, level) in levels.iter().enumerate() {
            let wants_files = depth + 1 == levels.len();
            let (mut matcher, mut deeper) = (Matcher::new(level, columns, &clock), Vec::new());
            for folder in found {
                for Entry { name, kind } in entries(&folder, level, wants_files)? {
                    let Some(captures) = matcher.matches(&name.to_string_lossy(), &folder.captures) else { continue };
                    let location = folder.location.join(&name);
                    let name =
                        format!("{}{}{}", folder.name, name.to_string_lossy(), if wants_files { "" } else { "/" });
                    deeper.extend(self.admit(
                        Found { location, name, status: None, captures, fault: None },
                        kind,
                        wants_files,
                    )?);
                }
                if deeper.len() > limits::FILES_READ.max {
                    return Err(limits::FILES_READ.exceeded(format_args!("{pattern} matches too many files")));
                }
            }
            found = deeper;
        }
        Ok(found.into_iter().filter_map(|found| listed(found, columns)).collect())
    }

    /// An entry whose name matches, if it is the kind of thing that is wanted. A link is replaced by its target.
    fn admit(&self, mut entry: Found, kind: EntryKind, wants_files: bool) -> Result<Option<Found>> {
        let is_folder = match kind {
            EntryKind::File(status) => return Ok(wants_files.then_some(Found { status, ..entry })),
            EntryKind::Folder => true,
            EntryKind::Link => {
                let link = entry.location.path();
                let is_folder = link.is_dir();
                match self.follow(link, &entry.name) {
                    Ok(target) => entry.location = Location::Local(target),
                    Err(fault) if wants_files => entry.fault = Some(fault),
                    Err(fault) if is_folder || !link.exists() => return Err(fault),
                    Err(_) => {}
                }
                is_folder
            }
        };
        Ok((is_folder != wants_files && !self.is_reserved(&entry.location)).then_some(entry))
    }
}

fn listed(Found { location, name, status, captures, fault }: Found, columns: &[VirtualColumn]) -> Option<Listed> {
    let mut values = captures.into_values()?;
    for (value, _) in values.iter_mut().zip(columns).filter(|(_, column)| column.source == VirtualSource::Uri) {
        *value = Value::string(name.as_str());
    }
    Some(Listed { location, name, values, status, fault })
}

/// The entries of a folder that could match a level, by name. A level with no wildcard needs no listing.
fn entries(folder: &Found, level: &[PathPart], wants_files: bool) -> Result<Vec<Entry>> {
    let kind = |name: &str| match folder.location.join(name) {
        _ if name == ".." => {
            Err(std::io::Error::other("`..` cannot follow a wildcard, as it may lead outside the set"))
        }
        Location::Local(path) => Ok(path.symlink_metadata()?.file_type().into()),
        object if wants_files => Ok(EntryKind::File(Some(object.status()?))),
        _ => Ok(EntryKind::Folder),
    };
    let entries = match level {
        [PathPart::Text(name)] => kind(name).map(|kind| vec![Entry { name: name.into(), kind }]),
        _ => folder.location.list(),
    };
    match entries {
        Ok(mut entries) => {
            entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            Ok(entries)
        }
        Err(error) if is_absence(&error) => Ok(Vec::new()),
        Err(error) => Err(Diagnostic::io("list", &folder.name, &error)),
    }
}
