//! Works out a commit: a job's changes, made to the lake as it is now, which may not be as the job saw it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use towada_ir::catalog::{Alteration, Catalog, Change, Id, Label, Name, Table};
use towada_ir::{Diagnostic, Result};

use super::mirror::MirrorVersion;
use super::{DataFile, Manifest, TableFiles, folder_of};
use crate::log::{self, Entry, Snapshot};
use crate::{Lake, Work};

/// Manifests are merged until they list this many files.
const FULL_MANIFEST: usize = 2048;

/// A commit's entry, and the files that must be in place with it, by their paths under `_towada`.
#[derive(Default)]
pub(crate) struct Draft {
    pub entry: Entry,
    pub data: Vec<(PathBuf, String)>,
    pub metadata: Vec<(Vec<u8>, String)>,
}

/// What is happening to one table's files.
struct Edit {
    kept: TableFiles,
    /// The files that are in none of the kept manifests.
    loose: Vec<DataFile>,
    added: HashSet<Id>,
    removed: Vec<DataFile>,
    unused_manifests: Vec<Manifest>,
    replaces_rows: bool,
    has_new_columns: bool,
}

struct Editor<'a> {
    lake: &'a Lake,
    latest: &'a Snapshot,
    edits: BTreeMap<Id, (Name, Edit)>,
}

fn table_in<'a>(catalog: &'a Catalog, name: &Name) -> Option<(Id, &'a Table)> {
    catalog.object(name).and_then(|object| Some((object.id, object.table()?)))
}

impl Lake {
    /// The draft, or else what the job relied on that another has since changed.
    pub(crate) fn draft(
        &self,
        work: &Work<'_>,
        seen: &Snapshot,
        latest: &Snapshot,
        now: i64,
    ) -> Result<Result<Draft, String>> {
        let (mut assumed, mut catalog) = (Catalog::clone(&seen.catalog), Catalog::clone(&latest.catalog));
        let mut editor = Editor { lake: self, latest, edits: BTreeMap::new() };
        for change in work.changes {
            if let Some(name) = target(change).filter(|name| !is_as_assumed(change, name, &assumed, &catalog, work)) {
                return Ok(Err(format!("`{name}`")));
            }
            assumed.apply(change, now)?;
            if let Err(fault) = catalog.apply(change, now) {
                return Ok(Err(format!("the catalog: {}", fault.message)));
            }
            editor.edit(change, &catalog, work)?;
        }
        if work.changes.iter().any(|change| {
            matches!(change, Change::Drop { .. } | Change::DropSchema { .. } | Change::DropDatabase { .. })
        }) {
            for (name, object) in latest.catalog.objects().filter(|(_, object)| object.table().is_some()) {
                if table_in(&catalog, &name).is_none_or(|(id, _)| id != object.id) {
                    editor.remove(&name, object.id, None)?;
                }
            }
        }
        let is_stale = |id: &Id| work.tables_read.contains(id) && seen.tables.get(id) != latest.tables.get(id);
        if let Some((_, (name, _))) = editor.edits.iter().find(|(id, (_, edit))| edit.replaces_rows && is_stale(id)) {
            return Ok(Err(format!("the rows of `{name}`")));
        }
        editor.finish(&catalog, work, now).map(Ok)
    }
}

fn target(change: &Change) -> Option<&Name> {
    match change {
        Change::Drop { name }
        | Change::Alter { name, .. }
        | Change::Truncate { name, .. }
        | Change::Insert { name, .. } => Some(name),
        _ => None,
    }
}

/// Whether the name still means the same object, and an insert's files still suit the table.
fn is_as_assumed(change: &Change, name: &Name, assumed: &Catalog, actual: &Catalog, work: &Work<'_>) -> bool {
    let (Change::Insert { output, .. }, Some((assumed_id, was)), Some((id, table))) =
        (change, table_in(assumed, name), table_in(actual, name))
    else {
        return assumed.object(name).map(|object| object.id) == actual.object(name).map(|object| object.id);
    };
    let has_partition = |label: &Label| table.layout.partitioned_by.is_empty() || table.partitions.contains(label);
    let mut files = work.data.iter().filter(|data| data.output == *output);
    id == assumed_id
        && table.columns == was.columns
        && table.layout == was.layout
        && files.all(|data| has_partition(&data.file.label))
}

impl Editor<'_> {
    fn table(&mut self, name: &Name, id: Id) -> &mut Edit {
        let new = || Edit {
            kept: self
                .latest
                .tables
                .get(&id)
                .cloned()
                .unwrap_or_else(|| TableFiles { folder: folder_of(name), manifests: Vec::new() }),
            loose: Vec::new(),
            added: HashSet::new(),
            removed: Vec::new(),
            unused_manifests: Vec::new(),
            replaces_rows: false,
            has_new_columns: false,
        };
        &mut self.edits.entry(id).or_insert_with(|| (name.clone(), new())).1
    }

    /// `catalog` has the change already.
    fn edit(&mut self, change: &Change, catalog: &Catalog, work: &Work<'_>) -> Result<()> {
        let name = if let Change::Create { name, .. } = change { Some(name) } else { target(change) };
        let Some((name, (id, _))) = name.and_then(|name| Some((name, table_in(catalog, name)?))) else { return Ok(()) };
        match change {
            Change::Create { .. }
            | Change::Alter { alteration: Alteration::AddColumns(_) | Alteration::DropColumns(_), .. } => {
                self.table(name, id).has_new_columns = true;
            }
            Change::Alter { alteration: Alteration::DropPartitions(labels), .. } => {
                self.remove(name, id, Some(labels))?
            }
            Change::Alter { alteration: Alteration::SetLayout(layout), .. } => {
                let was_partitioned = table_in(&self.latest.catalog, name)
                    .is_some_and(|was| was.1.layout.partitioned_by == layout.partitioned_by);
                let edit = self.table(name, id);
                let has_strays = edit.loose.iter().any(|file| file.label.0.len() != layout.partitioned_by.len())
                    || !(was_partitioned || edit.kept.manifests.is_empty());
                if has_strays {
                    let message = format!("`{name}` has rows, so its index cannot change how it is partitioned");
                    return Err(
                        Diagnostic::error(message).help("truncate it first, or insert its rows into a new table")
                    );
                }
            }
            Change::Truncate { partitions, .. } => self.remove(name, id, partitions.as_deref())?,
            Change::Insert { output, .. } => {
                let edit = self.table(name, id);
                for data in work.data.iter().filter(|data| data.output == *output) {
                    edit.added.insert(data.file.id);
                    edit.loose.push(data.file.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Removes the files of these partitions, or all.
    fn remove(&mut self, name: &Name, id: Id, labels: Option<&[Label]>) -> Result<()> {
        let (lake, edit) = (self.lake, self.table(name, id));
        let labels: Option<HashSet<&Label>> = labels.map(|labels| labels.iter().collect());
        let goes = |file: &DataFile| labels.as_ref().is_none_or(|labels| labels.contains(&file.label));
        let mut opened = Vec::new();
        for manifest in std::mem::take(&mut edit.kept.manifests) {
            let files = lake.read_manifest(&edit.kept.folder, manifest)?;
            if files.iter().any(goes) {
                edit.unused_manifests.push(manifest);
                opened.extend(files);
            } else {
                edit.kept.manifests.push(manifest);
            }
        }
        edit.loose.splice(0..0, opened);
        let removed = edit.loose.extract_if(.., |file| goes(file));
        edit.removed.extend(removed.filter(|file| !edit.added.remove(&file.id)));
        edit.replaces_rows = true;
        Ok(())
    }

    fn finish(self, catalog: &Catalog, work: &Work<'_>, now: i64) -> Result<Draft> {
        let mut draft = Draft {
            entry: Entry { time: now, changes: work.changes.to_vec(), ..Entry::default() },
            ..Draft::default()
        };
        let mut mirrors: BTreeMap<String, MirrorVersion> = BTreeMap::new();
        for (id, (name, mut edit)) in self.edits {
            let table = table_in(catalog, &name).filter(|table| table.0 == id).map(|table| table.1);
            if table.is_none() && !self.latest.tables.contains_key(&id) {
                continue;
            }
            let folder = edit.kept.folder.clone();
            let mirror = mirrors.entry(folder.clone()).or_default();
            table.filter(|_| edit.has_new_columns).inspect(|table| mirror.define(id, &name, table, now));
            edit.removed.iter().for_each(|file| mirror.remove(file, now));
            for data in work.data.iter().filter(|data| edit.added.contains(&data.file.id)) {
                mirror.add(&data.file, now);
                draft.data.push((data.staged.clone(), format!("{folder}/{}", data.file.name())));
            }

            // Like a binary counter: a table has few manifests, and each file is listed anew only a few times.
            while let Some(last) =
                edit.kept.manifests.pop_if(|last| last.files <= edit.loose.len() && last.files < FULL_MANIFEST)
            {
                edit.loose.splice(0..0, self.lake.read_manifest(&folder, last)?);
                edit.unused_manifests.push(last);
            }
            if !edit.loose.is_empty() {
                let manifest = Manifest { id: Id::random(), files: edit.loose.len() };
                draft.metadata.push((log::encode(&edit.loose)?, format!("{folder}/{}", manifest.name())));
                edit.kept.manifests.push(manifest);
            }
            let garbage =
                edit.removed.iter().map(DataFile::name).chain(edit.unused_manifests.into_iter().map(Manifest::name));
            draft.entry.garbage.extend(garbage.map(|name| format!("{folder}/{name}")));
            draft.entry.tables.insert(id, table.map(|_| edit.kept));
        }
        for (folder, mirror) in mirrors.into_iter().filter(|(_, mirror)| !mirror.is_empty()) {
            let version = self.latest.mirrors.get(&folder).map_or(0, |&versions| versions);
            draft.metadata.push((mirror.into_bytes(now), format!("{folder}/_delta_log/{version:020}.json")));
            draft.entry.mirrors.insert(folder, version + 1);
        }
        Ok(draft)
    }
}
