//! The commit in a root that is in an object store: upload, win the log's next number, and then make the moves.

use std::io::ErrorKind;

use towada_ir::{Diagnostic, Result};
use towada_storage::{Location, Object};

use super::{Outcome, StagedFile, Staging, Work, checkpoint, now};
use crate::lock;
use crate::log::{self, CHECKPOINT, Entry, Snapshot, entry_name};

fn object(location: &Location) -> &Object {
    match location {
        Location::Remote(object) => object,
        Location::Local(_) => unreachable!("the root is in a store"),
    }
}

impl Staging<'_> {
    pub(super) fn commit_in_store(&mut self, work: &Work<'_>) -> Result<Outcome> {
        let lake = self.lake;
        match (work.files.as_slice(), work.changes) {
            ([], []) => return Ok(Outcome::Committed),
            // One upload is atomic by itself.
            ([file @ StagedFile { target: Location::Remote(target), .. }], []) => {
                target.upload(&file.staged).map_err(|error| Diagnostic::io("write", &file.name, &error))?;
                return Ok(Outcome::Committed);
            }
            _ => {}
        }
        let seen = lake.snapshot()?;
        let mut latest = Snapshot::clone(&seen);
        loop {
            latest = lake.catch_up(latest)?;
            lake.finish_moves(&latest.moves)?;
            let now = now();
            let mut draft = match lake.draft(work, &seen, &latest, now)? {
                Ok(draft) => draft,
                Err(changed) => return Ok(Outcome::Conflict(changed)),
            };
            let mut own_files: Vec<StagedFile> =
                draft.data.into_iter().map(|(staged, name)| self.own_file(staged, &name)).collect();
            for (bytes, name) in &draft.metadata {
                own_files.push(self.stage_bytes(bytes, name)?);
            }
            // Those in the store come last, since any machine can see whether the last move has been made. A mirror's
            // version follows its data.
            let mut files: Vec<&StagedFile> = work.files.iter().chain(&own_files).collect();
            files.sort_by_key(|file| file.target.as_local().is_none());
            let sources = self.bring_near(&files)?;
            let moves: Vec<_> =
                sources.iter().zip(&files).map(|(source, file)| lake.record_move(source, &file.target)).collect();
            draft.entry = Entry {
                job: Some(self.id),
                collected: lake.collect_garbage(&latest, now),
                moves: moves.clone(),
                ..draft.entry
            };

            let (location, bytes) = (lake.own(&entry_name(latest.commits)), log::encode(&draft.entry)?);
            let not_abandoned = lock(&lake.staged);
            // From here the uploads may be a commit's, even if the request seems to fail.
            let uploads = std::mem::take(&mut self.uploads);
            if let Err(error) = object(&location).put_new(bytes.clone()) {
                match log::read::<Entry>(&location)? {
                    Some(entry) if entry.job == Some(self.id) => {}
                    None if error.kind() != ErrorKind::AlreadyExists => {
                        return Err(Diagnostic::io("write", location, &error));
                    }
                    _ => {
                        self.uploads = uploads;
                        continue;
                    }
                }
            }
            (lake.on_step)();
            lake.finish_moves(&moves)?;
            drop(not_abandoned);
            let moved: std::collections::HashSet<&Location> = sources.iter().collect();
            self.uploads = uploads.into_iter().filter(|upload| !moved.contains(upload)).collect();
            if let Some(bytes) = checkpoint(latest, draft.entry, bytes.len()) {
                // Without the checkpoint the lake only opens more slowly.
                object(&lake.own(CHECKPOINT)).put(bytes).ok();
                self.remove_old_uploads(files.iter().map(|file| &file.target));
            }
            return Ok(Outcome::Committed);
        }
    }
}
