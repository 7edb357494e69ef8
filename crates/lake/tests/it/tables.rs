use std::time::Duration;

use towada_ir::catalog::*;
use towada_ir::{Column, Host, Kind, Type};
use towada_lake::{DataFile, Lake, Outcome, StagedData, StagedFile, Staging, Work};

use crate::{Root, write};

fn name(object: &str) -> Name {
    Name { database: "master".into(), schema: "dbo".into(), object: object.into() }
}

fn id_of(lake: &Lake, table: &str) -> Option<Id> {
    lake.catalog().unwrap().object(&name(table)).map(|object| object.id)
}

/// The number that each of a table's files holds.
pub(crate) fn files_of(lake: &Lake, table: &str) -> Vec<u64> {
    lake.refresh();
    let files = id_of(lake, table).map_or_else(Vec::new, |id| lake.table_files(id).unwrap());
    files
        .into_iter()
        .map(|(location, _)| String::from_utf8(location.read().unwrap()).unwrap().parse().unwrap())
        .collect()
}

/// A job's work, put together by hand. Each inserted file holds one number.
pub(crate) struct Script<'a> {
    lake: &'a Lake,
    pub staging: Staging<'a>,
    pub files: Vec<StagedFile>,
    changes: Vec<Change>,
    data: Vec<StagedData>,
    read: Vec<Id>,
}

impl<'a> Script<'a> {
    pub(crate) fn new(lake: &'a Lake) -> Self {
        lake.refresh();
        lake.catalog().unwrap();
        Self {
            lake,
            staging: lake.stage().unwrap(),
            files: Vec::new(),
            changes: Vec::new(),
            data: Vec::new(),
            read: Vec::new(),
        }
    }

    fn change(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    pub(crate) fn create(self, table: &str) -> Self {
        let definition =
            Definition::Table(Table::new(vec![Column::new("n", Type::required(Kind::I32))], Layout::default()));
        self.change(Change::Create { name: name(table), id: Id::random(), definition })
    }

    pub(crate) fn truncate(self, table: &str) -> Self {
        self.change(Change::Truncate { name: name(table), partitions: None })
    }

    fn drop(self, table: &str) -> Self {
        self.change(Change::Drop { name: name(table) })
    }

    fn read(mut self, table: &str) -> Self {
        self.read.extend(id_of(self.lake, table));
        self
    }

    pub(crate) fn insert(mut self, table: &str, number: u64) -> Self {
        let (id, output) = (Id::random(), self.data.len());
        let staged = self.staging.folder_for(None).unwrap().join(id.to_string());
        write(&staged, &number.to_string());
        let file =
            DataFile { id, length: 1, rows: 1, label: Label::default(), bucket: None, bounds: Default::default() };
        self.data.push(StagedData { output, staged, file });
        self.change(Change::Insert { name: name(table), output })
    }

    fn try_commit(self) -> Outcome {
        let work = Work {
            files: self.files,
            changes: &self.changes,
            data: self.data,
            tables_read: self.read.into_iter().collect(),
        };
        self.staging.commit(&work).unwrap()
    }

    pub(crate) fn commit(self) {
        assert_eq!(self.try_commit(), Outcome::Committed);
    }
}

fn another(root: &Root) -> Lake {
    Lake::open(&root.base.join("lake"), Vec::new()).unwrap()
}

fn count(root: &Root, folder: &str) -> usize {
    root.base
        .join("lake/_towada")
        .join(folder)
        .read_dir()
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_file())
        .count()
}

#[test]
fn changes_take_effect_in_order() {
    let root = Root::with_files(&[]);
    Script::new(&root.lake)
        .create("t")
        .insert("t", 1)
        .truncate("t")
        .insert("t", 2)
        .create("u")
        .insert("u", 9)
        .drop("u")
        .commit();
    assert_eq!((files_of(&root.lake, "t"), count(&root, "tables/master/dbo/t")), (vec![2], 1));
    Script::new(&root.lake).insert("t", 3).drop("t").create("t").insert("t", 4).commit();
    assert_eq!(files_of(&root.lake, "t"), [4]);
}

#[test]
fn many_commits_keep_their_order_in_few_manifests() {
    let root = Root::with_files(&[]);
    let lake = another(&root).with_grace(Duration::ZERO);
    Script::new(&lake).create("t").commit();
    (0..43).for_each(|number| Script::new(&lake).insert("t", number).commit());
    assert_eq!(files_of(&another(&root), "t"), Vec::from_iter(0..43));
    assert!(count(&root, "tables/master/dbo/t/_manifests") <= 6);
}

#[test]
fn a_job_conflicts_only_over_what_it_relied_on() {
    type Steps = fn(Script<'_>) -> Script<'_>;
    let add_column: Steps = |job| {
        job.change(Change::Alter {
            name: name("t"),
            alteration: Alteration::AddColumns(vec![Column::new("s", Type::STRING)]),
        })
    };
    let cases: [(Steps, Steps, Option<&[u64]>); 7] = [
        (|job| job.insert("t", 2), |job| job.read("t").insert("t", 3), Some(&[1, 2, 3])),
        (|job| job.truncate("t"), |job| job.insert("t", 3), Some(&[3])),
        (|job| job.insert("t", 2), |job| job.truncate("t").insert("t", 3), Some(&[3])),
        (|job| job.insert("t", 2), |job| job.read("t").truncate("t").insert("t", 3), None),
        (|job| job.insert("t", 2), |job| job.read("t").drop("t").create("t"), None),
        (|job| job.drop("t").create("t"), |job| job.insert("t", 3), None),
        (add_column, |job| job.insert("t", 3), None),
    ];
    for (index, (first, second, expected)) in cases.into_iter().enumerate() {
        let root = Root::with_files(&[]);
        Script::new(&root.lake).create("t").insert("t", 1).commit();
        let slow = another(&root);
        let second = second(Script::new(&slow));
        first(Script::new(&root.lake)).commit();
        let before = files_of(&root.lake, "t");
        assert_eq!(second.try_commit() == Outcome::Committed, expected.is_some(), "case {index}");
        assert_eq!(files_of(&root.lake, "t"), expected.unwrap_or(&before), "case {index}");
    }
}

#[test]
fn old_files_go_only_after_the_grace_period() {
    let root = Root::with_files(&[]);
    Script::new(&root.lake).create("t").insert("t", 1).commit();
    Script::new(&root.lake).truncate("t").insert("t", 2).commit();
    Script::new(&root.lake).create("u").commit();
    assert_eq!(count(&root, "tables/master/dbo/t"), 2);
    Script::new(&another(&root).with_grace(Duration::ZERO)).drop("u").commit();
    assert_eq!((files_of(&root.lake, "t"), count(&root, "tables/master/dbo/t")), (vec![2], 1));
}

#[test]
fn a_damaged_or_newer_log_is_refused_by_name() {
    let entry = "lake/_towada/log/00000000000000000001.json";
    for (text, expected) in [
        (Some(r#"{"version": 2, "body": "anything"}"#), "format version 2"),
        (Some("{\"vers"), "damaged"),
        (None, "missing"),
    ] {
        let root = Root::with_files(&[]);
        ["t", "u", "v", "w", "x"].into_iter().for_each(|table| Script::new(&root.lake).create(table).commit());
        text.map_or_else(
            || std::fs::remove_file(root.base.join(entry)).unwrap(),
            |text| write(&root.base.join(entry), text),
        );
        std::fs::remove_file(root.base.join(entry.replace("1.json", "2.json"))).unwrap();
        let message = another(&root).catalog().unwrap_err().message;
        assert!(message.contains(expected) && message.contains(entry), "{message}");
    }
}
