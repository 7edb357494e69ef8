//! The commit in a root that is on a disk: under the root's lock, record the moves, make them, and undo them if one fails.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use towada_ir::{Diagnostic, Result};
use towada_storage::Location;

use super::moves::{parent, rename};
use super::staging::INTENT;
use super::sync::sync_all;
use super::{Outcome, StagedFile, Staging, Work, checkpoint, now};
use crate::lock;
use crate::log::{self, CHECKPOINT, Snapshot, entry_name};
use crate::paths::is_absence;

/// Added to a staged file's name for the file that it replaces, which is kept until the commit is sure.
const BACKUP: &str = ".old";

impl Staging<'_> {
    pub(super) fn commit_on_disk(&mut self, work: &Work<'_>) -> Result<Outcome> {
        let lake = self.lake;
        let mut files: Vec<&StagedFile> = work.files.iter().collect();
        let mut sources = self.bring_near(&files)?;
        // Large files reach the disk before the turn is taken, so that other jobs do not wait on them.
        let data: Vec<&Path> = work.data.iter().map(|data| data.staged.as_path()).collect();
        sync_all(&data).map_err(|(_, error)| Diagnostic::io("write", "a table's file", &error))?;
        let seen = (!work.changes.is_empty()).then(|| lake.snapshot()).transpose()?;

        let _turn = lake.take_turn()?;
        let _not_abandoned = lock(&lake.staged);
        lake.recover_in_turn()?;
        let (mut own_files, mut due_checkpoint) = (Vec::new(), None);
        if let Some(seen) = seen {
            let (latest, now) = (lake.catch_up(Snapshot::clone(&seen))?, now());
            let mut draft = match lake.draft(work, &seen, &latest, now)? {
                Ok(draft) => draft,
                Err(changed) => return Ok(Outcome::Conflict(changed)),
            };
            draft.entry.collected = lake.collect_garbage(&latest, now);
            let entry = log::encode(&draft.entry)?;
            own_files.extend(draft.data.into_iter().map(|(staged, name)| self.own_file(staged, &name)));
            for (bytes, name) in &draft.metadata {
                own_files.push(self.stage_bytes(bytes, name)?);
            }
            own_files.push(self.stage_bytes(&entry, &entry_name(latest.commits))?);
            due_checkpoint = checkpoint(latest, draft.entry, entry.len());
        }
        files.extend(&own_files);
        sources.extend(self.bring_near(&files[work.files.len()..])?);

        let mut moves = Moves { staging: self, files: &files, sources: &sources, created: Vec::new(), made: 0 };
        let made = moves.make().inspect_err(|_| moves.undo());
        self.uploads.extend(self.uploads.clone().iter().map(|upload| upload.with_suffix(BACKUP)));
        if let Err((index, error)) = made {
            return Err(Diagnostic::io("write", &files[index].name, &error));
        }
        fs::remove_file(self.folder.join(INTENT)).ok();
        self.remove_old_uploads(work.files.iter().map(|file| &file.target));
        // Without the checkpoint the lake only opens more slowly.
        if let Some(Ok(file)) = due_checkpoint.map(|bytes| self.stage_bytes(&bytes, CHECKPOINT)) {
            sync_all(&[&file.staged]).ok().and_then(|()| fs::rename(&file.staged, file.target.path()).ok());
        }
        Ok(Outcome::Committed)
    }
}

struct Moves<'a> {
    staging: &'a Staging<'a>,
    files: &'a [&'a StagedFile],
    sources: &'a [Location],
    /// The folders made for the targets, outermost first.
    created: Vec<&'a Path>,
    made: usize,
}

/// An error, with the index of the file to blame.
type Blamed = (usize, io::Error);

impl<'a> Moves<'a> {
    fn backup(&self, index: usize) -> Location {
        self.sources[index].with_suffix(BACKUP)
    }

    fn local_targets(&self, files: std::ops::Range<usize>) -> impl Iterator<Item = (usize, &'a Path)> + use<'a> {
        let all = self.files;
        files.filter_map(move |index| Some((index, all[index].target.as_local()?)))
    }

    fn make(&mut self) -> Result<(), Blamed> {
        let Some(last) = self.files.len().checked_sub(1) else { return Ok(()) };
        for (index, target) in self.local_targets(0..last + 1) {
            let missing: Vec<&Path> = target.ancestors().skip(1).take_while(|folder| !folder.is_dir()).collect();
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder).map_err(|error| (index, error))?;
                self.created.push(folder);
            }
        }
        if let Some((index, _)) = self.local_targets(0..last + 1).find(|(_, target)| target.is_dir()) {
            return Err((index, io::ErrorKind::IsADirectory.into()));
        }
        // One move is atomic by itself.
        if last > 0 {
            self.record_intent().map_err(|error| (0, error))?;
        }
        for index in 0..last {
            self.keep_old(index).and_then(|()| self.make_next()).map_err(|error| (index, error))?;
        }
        // The last move says that all are made, so the others must be durable first.
        let changed = self.local_targets(0..last).map(|(_, target)| target).chain(self.created.iter().copied());
        let folders: Vec<&Path> = changed.map(parent).collect::<BTreeSet<_>>().into_iter().collect();
        sync_all(&folders).map_err(|(_, error)| (0, error))?;
        self.make_next().map_err(|error| (last, error))?;
        // Other jobs can see the commit by now, so it stands even if this fails.
        self.local_targets(last..last + 1).for_each(|(_, target)| _ = sync_all(&[parent(target)]));
        Ok(())
    }

    fn make_next(&mut self) -> io::Result<()> {
        rename(&self.sources[self.made], &self.files[self.made].target)?;
        self.made += 1;
        (self.staging.lake.on_step)();
        Ok(())
    }

    fn keep_old(&self, index: usize) -> io::Result<()> {
        let kept = match (&self.files[index].target, self.backup(index)) {
            (Location::Remote(old), Location::Remote(backup)) => old.copy_to(&backup),
            (old, backup) => {
                fs::hard_link(old.path(), backup.path()).or_else(|_| fs::copy(old.path(), backup.path()).map(drop))
            }
        };
        kept.or_else(|error| if is_absence(&error) { Ok(()) } else { Err(error) })
    }

    fn record_intent(&self) -> io::Result<()> {
        let Staging { lake, folder, folders, .. } = self.staging;
        let moves: Vec<_> =
            self.sources.iter().zip(self.files).map(|(source, file)| lake.record_move(source, &file.target)).collect();
        let draft = folder.join("intent.draft");
        fs::write(&draft, log::encode(&moves).map_err(io::Error::other)?)?;
        let elsewhere = folders.values().map(|staged| staged.as_path()).filter(|staged| staged != folder);
        let paths: Vec<&Path> =
            elsewhere.flat_map(|staged| [staged, parent(staged)]).chain([draft.as_path()]).collect();
        sync_all(&paths).map_err(|fault| fault.1)?;
        (lake.on_step)();
        fs::rename(&draft, folder.join(INTENT))?;
        (lake.on_step)();
        sync_all(&folder.ancestors().take(4).collect::<Vec<_>>()).map_err(|fault| fault.1)
    }

    /// Each file goes back to being staged before the old one returns, so a crash here still ends with all the moves.
    fn undo(&self) {
        for index in (0..self.made).rev() {
            let target = &self.files[index].target;
            rename(target, &self.sources[index]).and_then(|()| rename(&self.backup(index), target)).ok();
        }
        fs::remove_file(self.staging.folder.join(INTENT)).ok();
        self.created.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
