//! Output files appear all together or not at all, even across a crash.
//!
//! A job writes its files in a folder of its own, `_towada/jobs/ID`, on which it holds a lock. To commit, it takes the
//! lock on the root, records the moves that it is about to make, and makes them. The system drops a dead process's
//! locks, so the next job can tell that a folder is abandoned: it finishes the moves if they were recorded, and
//! removes the folder.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use towada_ir::{Diagnostic, Result};

use crate::sync::sync_all;
use crate::{Lake, RESERVED};

/// The moves of a commit that has begun.
const INTENT: &str = "intent.json";
/// Starts the name of a job's folder on another file system, since a file cannot be moved across. The job's own
/// folder has a link to each.
const ELSEWHERE: &str = ".towada-staged-";
const FORMAT_VERSION: u32 = 1;

pub(crate) fn is_staging_folder(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(ELSEWHERE.as_bytes())
}

/// One job's staged files. Unless they are committed, dropping it removes them.
pub struct Staging<'a> {
    lake: &'a Lake,
    folder: PathBuf,
    /// The folder for each file system.
    folders: HashMap<u64, PathBuf>,
    _lock: File,
}

pub struct StagedFile {
    pub staged: PathBuf,
    pub target: PathBuf,
    /// The target as the script names it.
    pub name: String,
}

#[derive(Serialize, Deserialize)]
struct Intent {
    version: u32,
    /// Each staged file and its target, relative to the root where they are under it.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Lake {
    fn jobs(&self) -> PathBuf {
        self.root.join(RESERVED).join("jobs")
    }

    fn own_folders(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for other jobs' commits to end, and keeps them waiting until the result is dropped.
    fn take_turn(&self) -> Result<File> {
        let root = File::open(&self.root).and_then(|root| root.lock().map(|()| root));
        root.map_err(|error| Diagnostic::io("lock the root", self.root.display(), &error))
    }

    /// Finishes or undoes the work of jobs that were killed. A job calls this before it looks at any file.
    pub fn recover(&self) -> Result<()> {
        if self.jobs().exists() { self.take_turn().and_then(|_turn| self.recover_in_turn()) } else { Ok(()) }
    }

    fn recover_in_turn(&self) -> Result<()> {
        for folder in self.jobs().read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok()) {
                self.finish_moves(&folder)?;
                remove_job(&folder);
            }
        }
        Ok(())
    }

    fn finish_moves(&self, folder: &Path) -> Result<()> {
        let failure = |error| Diagnostic::io("finish the interrupted commit in", folder.display(), &error);
        let intent = match fs::read(folder.join(INTENT)) {
            Err(error) if crate::paths::is_absence(&error) => return Ok(()),
            text => serde_json::from_slice::<Intent>(&text.map_err(failure)?).map_err(|error| failure(error.into()))?,
        };
        if intent.version > FORMAT_VERSION {
            let message = format!("{} has format version {}, from a newer towada", folder.display(), intent.version);
            return Err(Diagnostic::error(message).help("run any job in this root with that version first"));
        }
        for (staged, target) in
            intent.moves.iter().map(|(staged, target)| (self.root.join(staged), self.root.join(target)))
        {
            if staged.exists() {
                fs::create_dir_all(parent(&target)).and_then(|()| fs::rename(staged, &target)).map_err(failure)?;
                sync_all(&[parent(&target)]).map_err(|(_, error)| failure(error))?;
            }
        }
        Ok(())
    }

    pub fn stage(&self) -> Result<Staging<'_>> {
        let _turn = self.take_turn()?;
        let mut own = self.own_folders();
        let folder = self.jobs().join(format!("{:016x}", fastrand::u64(..)));
        let create = || {
            fs::create_dir_all(&folder)?;
            let lock = File::open(&folder)?;
            lock.lock()?;
            Ok((lock.metadata()?.dev(), lock))
        };
        let (device, lock) =
            create().map_err(|error| Diagnostic::io("write in", self.root.join(RESERVED).display(), &error))?;
        own.push(folder.clone());
        Ok(Staging { lake: self, folders: HashMap::from([(device, folder.clone())]), folder, _lock: lock })
    }

    /// For a process that is about to end: waits for a commit that has begun, removes all staged files, and then calls
    /// `exit`. Until that returns, no commit can begin.
    pub fn abandon(&self, exit: impl FnOnce()) {
        let own = self.own_folders();
        own.iter().for_each(|folder| remove_job(folder));
        self.tidy();
        exit();
    }

    /// Removes towada's own folders if nothing is in them, so that a root holds only what its scripts wrote.
    fn tidy(&self) {
        if let Some(_turn) = File::open(&self.root).ok().filter(|root| root.try_lock().is_ok()) {
            fs::remove_dir(self.jobs()).and_then(|()| fs::remove_dir(self.root.join(RESERVED))).ok();
        }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().expect("a target is under the root or a mount")
}

/// Does what it can: what stays is removed by a later job.
fn remove_job(folder: &Path) {
    fs::remove_file(folder.join(INTENT)).ok();
    let links = folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.path().read_link().ok());
    let elsewhere: Vec<PathBuf> = links.filter(|target| target.file_name().is_some_and(is_staging_folder)).collect();
    for folder in elsewhere.iter().map(PathBuf::as_path).chain([folder]) {
        // Threads that have not yet stopped may add a file while the others are being removed.
        (0..8).find(|_| fs::remove_dir_all(folder).is_ok() || !folder.exists());
    }
}

impl Staging<'_> {
    /// A folder from which files can be moved to anywhere under `destination`.
    pub fn folder_for(&mut self, destination: &Path) -> Result<PathBuf> {
        let mut existing = destination.ancestors().filter_map(|folder| Some((folder, folder.metadata().ok()?.dev())));
        let (nearest, device) = existing.next().expect("the root or the mount exists");
        if !self.folders.contains_key(&device) {
            let _not_abandoned = self.lake.own_folders();
            let folder = nearest.join(format!("{ELSEWHERE}{:016x}", fastrand::u64(..)));
            let linked = std::os::unix::fs::symlink(&folder, self.folder.join(device.to_string()));
            linked
                .and_then(|()| fs::create_dir(&folder))
                .map_err(|error| Diagnostic::io("write in", nearest.display(), &error))?;
            self.folders.insert(device, folder);
        }
        Ok(self.folders[&device].clone())
    }

    /// Moves every file into place, durably. On an error, none has moved.
    pub fn commit(self, files: &[StagedFile]) -> Result<()> {
        let failure = |(index, error): (usize, io::Error)| Diagnostic::io("write", &files[index].name, &error);
        for file in files {
            // A file that replaces another is no more readable than that was.
            if let Ok(old) = file.target.metadata() {
                fs::set_permissions(&file.staged, old.permissions()).ok();
            }
        }
        sync_all(&files.iter().map(|file| file.staged.as_path()).collect::<Vec<_>>()).map_err(failure)?;

        let _turn = self.lake.take_turn()?;
        let _not_abandoned = self.lake.own_folders();
        self.lake.recover_in_turn()?;
        let mut commit = Commit { staging: &self, files, created: Vec::new(), moved: 0 };
        commit.apply().map_err(|fault| {
            commit.undo();
            failure(fault)
        })?;
        fs::remove_file(self.folder.join(INTENT)).ok();
        Ok(())
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        let mut own = self.lake.own_folders();
        remove_job(&self.folder);
        own.retain(|folder| *folder != self.folder);
        self.lake.tidy();
    }
}

struct Commit<'a> {
    staging: &'a Staging<'a>,
    files: &'a [StagedFile],
    /// The folders made for the targets, outermost first.
    created: Vec<&'a Path>,
    moved: usize,
}

/// Where a replaced file is kept until the commit is sure.
fn backup(file: &StagedFile) -> PathBuf {
    file.staged.with_extension("old")
}

impl Commit<'_> {
    /// An error comes with the index of the file to blame.
    fn apply(&mut self) -> Result<(), (usize, io::Error)> {
        for (index, file) in self.files.iter().enumerate() {
            let missing: Vec<&Path> = file.target.ancestors().skip(1).take_while(|folder| !folder.is_dir()).collect();
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder).map_err(|error| (index, error))?;
                self.created.push(folder);
            }
        }
        if let Some(index) = self.files.iter().position(|file| file.target.is_dir()) {
            return Err((index, io::ErrorKind::IsADirectory.into()));
        }
        // One move is atomic by itself.
        if self.files.len() > 1 {
            self.record_intent().map_err(|error| (0, error))?;
        }
        for (index, file) in self.files.iter().enumerate() {
            let kept = fs::hard_link(&file.target, backup(file)).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => fs::copy(&file.target, backup(file)).map(drop),
            });
            kept.and_then(|()| fs::rename(&file.staged, &file.target)).map_err(|error| (index, error))?;
            self.moved += 1;
        }
        let changed = self.files.iter().map(|file| file.target.as_path()).chain(self.created.iter().copied());
        sync_all(&changed.map(parent).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
            .map_err(|(_, error)| (0, error))
    }

    fn record_intent(&self) -> io::Result<()> {
        let Staging { lake, folder, folders, .. } = self.staging;
        let relative = |path: &Path| path.strip_prefix(&lake.root).unwrap_or(path).to_owned();
        let moves = self.files.iter().map(|file| (relative(&file.staged), relative(&file.target))).collect();
        let draft = folder.join("intent.draft");
        fs::write(&draft, serde_json::to_vec(&Intent { version: FORMAT_VERSION, moves })?)?;
        let staged = folders.values().map(PathBuf::as_path).filter(|staged| staged != folder);
        sync_all(&staged.flat_map(|staged| [staged, parent(staged)]).chain([draft.as_path()]).collect::<Vec<_>>())
            .map_err(|fault| fault.1)?;
        fs::rename(&draft, folder.join(INTENT))?;
        sync_all(&folder.ancestors().take(4).collect::<Vec<_>>()).map_err(|fault| fault.1)
    }

    /// Each file goes back to being staged before the old one returns, so a crash here still ends with all the moves.
    fn undo(&self) {
        for file in self.files[..self.moved].iter().rev() {
            fs::rename(&file.target, &file.staged).and_then(|()| fs::rename(backup(file), &file.target)).ok();
        }
        fs::remove_file(self.staging.folder.join(INTENT)).ok();
        self.created.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
