//! A job's folder of staged files, and clearing up after jobs that were killed.
//!
//! A job holds a lock on its folder. The system drops a dead process's locks, so the next job can tell at once that a
//! folder is abandoned: it finishes the moves if they were recorded, and removes the folder.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use towada_ir::catalog::Id;
use towada_ir::{Diagnostic, Result};
use towada_storage::Location;

use super::moves::{Move, parent};
use super::{StagedFile, sync::sync_all};
use crate::{Lake, lock, log};

/// The moves of a commit that has begun.
pub(super) const INTENT: &str = "intent.json";
/// Starts the name of a job's folder on another file system, since a file cannot be moved across; the job's own folder
/// has a link to each. In a mounted store, it names the folder that holds all jobs' uploads.
const ELSEWHERE: &str = ".towada-staged-";

pub(crate) fn is_staging_folder(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(ELSEWHERE.as_bytes())
}

/// One job's staged files. Unless they are committed, dropping it removes them.
pub struct Staging<'a> {
    pub(super) lake: &'a Lake,
    pub(super) id: Id,
    pub(super) folder: PathBuf,
    /// The folder for each file system.
    pub(super) folders: HashMap<u64, PathBuf>,
    /// What has been uploaded, and must be deleted unless a commit takes it.
    pub(super) uploads: Vec<Location>,
    _lock: File,
}

impl Lake {
    /// The folder whose lock is the turn to commit, or to make or remove a job's folder. It is the root, if that is local.
    fn turn_folder(&self) -> &Path {
        self.root.as_local().unwrap_or_else(|| parent(&self.jobs))
    }

    /// Waits for other jobs' commits to end, and keeps them waiting until the result is dropped.
    pub(super) fn take_turn(&self) -> Result<File> {
        let folder = self.turn_folder();
        let take = || {
            if self.root.as_local().is_none() {
                // The temporary folder is everyone's, and what lies in this one is trusted.
                fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
                if folder.symlink_metadata()?.uid() != rustix::process::geteuid().as_raw() {
                    return Err(io::Error::other("it belongs to another user"));
                }
            }
            File::open(folder).and_then(|turn| turn.lock().map(|()| turn))
        };
        take().map_err(|error| Diagnostic::io("lock", folder.display(), &error))
    }

    /// Finishes or undoes the work of jobs that were killed. A job calls this before it looks at any file.
    pub fn recover(&self) -> Result<()> {
        if self.jobs.exists() {
            self.take_turn().and_then(|_turn| self.recover_in_turn())?;
        }
        if self.root.as_local().is_none() { self.finish_moves(&self.snapshot()?.moves) } else { Ok(()) }
    }

    pub(super) fn recover_in_turn(&self) -> Result<()> {
        for folder in self.jobs.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let intent: Option<Vec<Move>> = log::read(&Location::Local(folder.join(INTENT)))?;
                self.finish_moves(&intent.unwrap_or_default())?;
                remove_job(&folder);
            }
        }
        Ok(())
    }

    pub fn stage(&self) -> Result<Staging<'_>> {
        let _turn = self.take_turn()?;
        let (mut own, id) = (lock(&self.staged), Id::random());
        let folder = self.jobs.join(id.to_string());
        let create = || {
            fs::create_dir_all(&folder)?;
            let lock = File::open(&folder)?;
            lock.lock()?;
            Ok((lock.metadata()?.dev(), lock))
        };
        let (device, _lock) =
            create().map_err(|error| Diagnostic::io("write in", parent(&self.jobs).display(), &error))?;
        own.push(folder.clone());
        Ok(Staging {
            lake: self,
            id,
            folders: HashMap::from([(device, folder.clone())]),
            folder,
            uploads: Vec::new(),
            _lock,
        })
    }

    /// For a process that is about to end: waits for a commit that has begun, removes all staged files, and then calls
    /// `exit`. Until that returns, no commit can begin.
    pub fn abandon(&self, exit: impl FnOnce()) {
        let own = lock(&self.staged);
        own.iter().for_each(|folder| remove_job(folder));
        self.tidy();
        exit();
    }

    /// Removes towada's own folders if nothing is in them, so that a root holds only what its scripts wrote.
    fn tidy(&self) {
        if let Some(_turn) = File::open(self.turn_folder()).ok().filter(|turn| turn.try_lock().is_ok())
            && fs::remove_dir(&self.jobs).is_ok()
            && self.root.as_local().is_some()
        {
            fs::remove_dir(parent(&self.jobs)).ok();
        }
    }

    /// Where uploads wait that are bound for this location.
    fn upload_folder(&self, target: &Location) -> Location {
        let mount = self.mounts.iter().map(|mount| &mount.1).find(|place| target.under(place).is_some());
        match mount.filter(|_| target.under(&self.root).is_none()) {
            Some(place) => place.join(format!("{ELSEWHERE}jobs")),
            None => self.own("jobs"),
        }
    }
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
    /// A local folder in which to stage files for anywhere under `destination`, or with none, for tables.
    pub fn folder_for(&mut self, destination: Option<&Location>) -> Result<PathBuf> {
        let Some(destination) = destination.and_then(Location::as_local) else { return Ok(self.folder.clone()) };
        let mut existing = destination.ancestors().filter_map(|folder| Some((folder, folder.metadata().ok()?.dev())));
        let (nearest, device) = existing.next().expect("the root or the mount exists");
        if !self.folders.contains_key(&device) {
            let _not_abandoned = lock(&self.lake.staged);
            let folder = nearest.join(format!("{ELSEWHERE}{}", self.id));
            let linked = std::os::unix::fs::symlink(&folder, self.folder.join(device.to_string()));
            linked
                .and_then(|()| fs::create_dir(&folder))
                .map_err(|error| Diagnostic::io("write in", nearest.display(), &error))?;
            self.folders.insert(device, folder);
        }
        Ok(self.folders[&device].clone())
    }

    /// Stages the lake's own file with these contents.
    pub(super) fn stage_bytes(&self, bytes: &[u8], name: &str) -> Result<StagedFile> {
        let staged = self.folder.join(Id::random().to_string());
        let file = self.own_file(staged, name);
        fs::write(&file.staged, bytes).map_err(|error| Diagnostic::io("write", &file.name, &error))?;
        Ok(file)
    }

    pub(super) fn own_file(&self, staged: PathBuf, name: &str) -> StagedFile {
        StagedFile { staged, target: self.lake.own(name), name: format!("{}/{name}", crate::RESERVED) }
    }

    /// Makes the files durable where one move will put each in place, and gives those locations.
    pub(super) fn bring_near(&mut self, files: &[&StagedFile]) -> Result<Vec<Location>> {
        let near = |file: &&StagedFile| match &file.target {
            Location::Local(_) => Location::Local(file.staged.clone()),
            target => self
                .lake
                .upload_folder(target)
                .join(self.id.to_string())
                .join(file.staged.file_name().unwrap_or_default()),
        };
        let nears: Vec<Location> = files.iter().map(near).collect();
        let failure = |file: &StagedFile, error: io::Error| Diagnostic::io("write", &file.name, &error);

        let local: Vec<&StagedFile> = files.iter().copied().filter(|file| file.target.as_local().is_some()).collect();
        for file in &local {
            // A file that replaces another is no more readable than that was.
            file.target.path().metadata().and_then(|old| fs::set_permissions(&file.staged, old.permissions())).ok();
        }
        sync_all(&local.iter().map(|file| file.staged.as_path()).collect::<Vec<_>>())
            .map_err(|(index, error)| failure(local[index], error))?;

        let uploaded: std::collections::HashSet<&Location> = self.uploads.iter().collect();
        let remote: Vec<_> = files
            .iter()
            .zip(&nears)
            .filter(|(_, near)| near.as_local().is_none() && !uploaded.contains(near))
            .collect();
        self.uploads.extend(remote.iter().map(|(_, near)| (*near).clone()));
        super::moves::side_by_side(&remote, |(file, near)| match near {
            Location::Remote(object) => object.upload(&file.staged).map_err(|error| failure(file, error)),
            Location::Local(_) => Ok(()),
        })?;
        (self.lake.on_step)();
        Ok(nears)
    }

    /// Removes the uploads of jobs that were killed long ago from the stores that these targets are in.
    pub(super) fn remove_old_uploads<'t>(&self, targets: impl Iterator<Item = &'t Location>) {
        // However short the grace period is set, another job's commit that is under way keeps its uploads.
        let age = self.lake.grace.max(std::time::Duration::from_hours(24));
        let folders: std::collections::BTreeSet<Location> = targets
            .filter(|target| target.as_local().is_none())
            .map(|target| self.lake.upload_folder(target))
            .collect();
        for folder in folders {
            if let (Location::Remote(folder), Some(time)) = (folder, std::time::SystemTime::now().checked_sub(age)) {
                folder.remove_older(time).ok();
            }
        }
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        super::moves::side_by_side(&self.uploads, Location::remove).ok();
        let mut own = lock(&self.lake.staged);
        remove_job(&self.folder);
        own.retain(|folder| *folder != self.folder);
        self.lake.tidy();
    }
}
