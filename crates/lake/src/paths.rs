//! From a script's path to a place on a disk or in a store, which is always under the root or a mount.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use towada_ir::{Diagnostic, PathPart, PathPattern, Result, excerpt};

use towada_storage::Location;

use crate::commit::is_staging_folder;
use crate::{CONFIG_FILE, Lake, RESERVED};

pub(crate) fn is_absence(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A prefix as paths are compared with it: forward slashes, and none at either end.
pub(crate) fn mount_prefix(prefix: &str) -> String {
    let prefix = percent_encoding::percent_decode_str(prefix).decode_utf8_lossy();
    prefix.replace('\\', "/").trim_matches('/').to_owned()
}

/// The length of a URL's scheme and host, or of a drive's letter and colon. Letter case does not matter in these.
fn authority(path: &str) -> Option<usize> {
    let (scheme, rest) = path.split_once(':')?;
    if scheme.is_empty() || !scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    match rest.strip_prefix("//") {
        Some(rest) if scheme.len() > 1 => Some(scheme.len() + 3 + rest.find('/').unwrap_or(rest.len())),
        _ => (scheme.len() == 1 && rest.starts_with('/')).then_some(2),
    }
}

fn outside(path: &str) -> Diagnostic {
    let help = "to reach another folder, give it a prefix with --mount PREFIX=FOLDER";
    Diagnostic::error(format!("{} lies outside the root and its mounts", excerpt(path))).help(help)
}

/// The part of a path, up to a `/`, that is the same for every file of a set.
pub(crate) fn fixed_folder(pattern: &PathPattern) -> String {
    let texts =
        pattern.parts.iter().map_while(|part| if let PathPart::Text(text) = part { Some(text.as_str()) } else { None });
    let mut start: String = texts.collect();
    start.truncate(start.rfind('/').map_or(0, |slash| slash + 1));
    start
}

impl Lake {
    /// The root or mount that a path is under, and the rest of the path.
    pub(crate) fn place_of<'a>(&self, path: &'a str) -> Result<(&Location, &'a str)> {
        let (caseless, bare) = (authority(path), path.trim_start_matches('/'));
        for (prefix, place) in &self.mounts {
            let Some((start, rest)) = bare.split_at_checked(prefix.len()) else { continue };
            let split = caseless.unwrap_or(0).min(start.len());
            let ((host, folders), (own_host, own_folders)) =
                (start.as_bytes().split_at(split), prefix.as_bytes().split_at(split));
            let ends_a_name = rest.is_empty() || rest.starts_with('/') || (start.is_empty() && caseless.is_none());
            if host.eq_ignore_ascii_case(own_host) && folders == own_folders && ends_a_name {
                return Ok((place, rest));
            }
        }
        match caseless {
            None => Ok((&self.root, bare)),
            // A URL with no host, such as `adl:///p`, meant the job's own store.
            Some(end) if path[..end].ends_with("//") && !path.starts_with("file:") => Ok((&self.root, &path[end..])),
            Some(end) => {
                let prefix = excerpt(&path[..end]);
                let help = format!("say where those files are now, with --mount {prefix}/=FOLDER");
                Err(Diagnostic::needs("a mount", format!("nothing is mounted at {prefix}")).help(help))
            }
        }
    }

    /// Where a path leads once `..` and symbolic links are resolved. It need not exist.
    pub(crate) fn resolve(&self, path: &str) -> Result<Location> {
        let (place, rest) = self.place_of(path)?;
        let mut names = Vec::new();
        for component in Path::new(rest).components() {
            match component {
                Component::Normal(name) => names.push(name),
                Component::ParentDir => drop(names.pop().ok_or_else(|| outside(path))?),
                _ => {}
            }
        }
        let Location::Local(mut resolved) = place.clone() else { return Ok(place.join(PathBuf::from_iter(names))) };
        for name in names {
            resolved.push(name);
            if resolved.is_symlink() {
                resolved = self.follow(&resolved, path)?;
            }
        }
        Ok(Location::Local(resolved))
    }

    /// The target of a symbolic link that a script's `path` goes through.
    pub(crate) fn follow(&self, link: &Path, path: &str) -> Result<PathBuf> {
        let target =
            link.canonicalize().map_err(|error| Diagnostic::io("follow the link in", excerpt(path), &error))?;
        let mut places =
            std::iter::once(&self.root).chain(self.mounts.iter().map(|mount| &mount.1)).filter_map(Location::as_local);
        if places.any(|place| target.starts_with(place)) { Ok(target) } else { Err(outside(path)) }
    }

    /// Whether a place on disk is towada's own, and so neither data to read in a set nor a script's to write.
    pub(crate) fn is_reserved(&self, location: &Location) -> bool {
        location.under(&self.root.join(RESERVED)).is_some() || location.path().iter().any(is_staging_folder)
    }

    /// The folder that all of an output's files are under.
    pub fn output_folder(&self, pattern: &PathPattern) -> Result<Location> {
        self.resolve(&fixed_folder(pattern)).map_err(|fault| self.resolve(&pattern.to_string()).err().unwrap_or(fault))
    }

    /// Where to write the file that the pattern spelt as `path`.
    pub fn output_file(&self, pattern: &PathPattern, path: &str) -> Result<Location> {
        let (target, shown) = (self.resolve(path)?, excerpt(path));
        let has_values = pattern.parts.iter().any(|part| matches!(part, PathPart::Column(..)));
        if has_values && target.under(&self.output_folder(pattern)?).is_none() {
            let message = format!("a value in the path puts {shown} outside the folder {}", fixed_folder(pattern));
            return Err(Diagnostic::error(message).help("replace `..` in the column before the output"));
        }
        if self.is_reserved(&target) || target == self.root || target == self.root.join(CONFIG_FILE) {
            let message = format!(
                "{shown} is reserved: a script may not replace the root or its {CONFIG_FILE}, or write in {RESERVED}"
            );
            return Err(Diagnostic::error(message).help("choose another path"));
        }
        if let Some(file) = target
            .as_local()
            .and_then(|target| target.ancestors().skip(1).find(|above| above.exists()))
            .filter(|above| !above.is_dir())
        {
            return Err(Diagnostic::error(format!(
                "cannot write {shown}: {} is a file, and not a folder",
                file.display()
            )));
        }
        if path.ends_with('/') || target.as_local().is_some_and(Path::is_dir) {
            return Err(
                Diagnostic::error(format!("cannot write {shown}: it is a folder")).help("an output names one file")
            );
        }
        Ok(target)
    }
}
