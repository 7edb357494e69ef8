use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use towada_lake::{Lake, Outcome, StagedFile, Staging, Work};
use towada_storage::Location;

use crate::tables::{Script, files_of};
use crate::{Root, write};

fn staged<'a>(root: &Root, staging: &mut Staging<'_>, names: &[&str]) -> Work<'a> {
    let file = |(index, name): (usize, &&str)| {
        let staged = staging.folder_for(None).unwrap().join(index.to_string());
        write(&staged, "new");
        StagedFile { staged, target: Location::Local(root.base.join("lake").join(name)), name: (*name).to_owned() }
    };
    Work { files: names.iter().enumerate().map(file).collect(), ..Work::default() }
}

/// Every file and empty folder under a folder, with each file's text.
fn contents(folder: &Path) -> Vec<(String, Option<String>)> {
    let (mut pending, mut found) = (vec![folder.to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        let inside: Vec<_> = path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        let name = path.strip_prefix(folder).unwrap().display().to_string();
        found.extend(inside.is_empty().then(|| (name, fs::read_to_string(&path).ok())));
        pending.extend(inside);
    }
    found.sort();
    found
}

fn shown(folder: &Path) -> Vec<String> {
    contents(folder).into_iter().map(|(name, text)| format!("{name} {}", text.unwrap_or_default())).collect()
}

#[test]
fn a_commit_replaces_and_creates_and_leaves_nothing_else() {
    let root = Root::with_files(&["lake/a"]);
    let mut staging = root.lake.stage().unwrap();
    let work = staged(&root, &mut staging, &["a", "x/y/b"]);
    // A running job's files are not an abandoned one's.
    root.lake.recover().unwrap();
    assert_eq!(staging.commit(&work).unwrap(), Outcome::Committed);
    assert_eq!(shown(&root.base.join("lake")), ["a new", "x/y/b new"]);
}

#[test]
fn a_commit_that_fails_part_way_changes_nothing() {
    // The last name is too long for any file system, which shows only when the others have been moved.
    for last in ["x".to_owned(), "a/c".to_owned(), "n".repeat(300)] {
        let root = Root::with_files(&["lake/a"]);
        let mut staging = root.lake.stage().unwrap();
        let work = staged(&root, &mut staging, &["a", "x/b", &last]);
        assert!(staging.commit(&work).unwrap_err().message.contains(&last));
        assert_eq!(shown(&root.base.join("lake")), ["a old"]);
    }
}

#[test]
fn a_crash_after_any_step_leaves_the_old_state_or_the_new() {
    let root = Root::with_files(&["lake/a"]);
    let folder = root.base.join("lake");
    Script::new(&root.lake).create("t").insert("t", 1).commit();

    let states = Arc::new(Mutex::new(Vec::new()));
    let (seen, watched) = (states.clone(), folder.clone());
    let lake =
        Lake::open(&folder, Vec::new()).unwrap().with_probe(move || seen.lock().unwrap().push(contents(&watched)));
    let mut script = Script::new(&lake).truncate("t").insert("t", 2).create("u").insert("u", 3);
    script.files = staged(&root, &mut script.staging, &["a", "x/b"]).files;
    script.commit();

    let mut outcomes = Vec::new();
    for state in states.lock().unwrap().iter() {
        let copy = tempfile::tempdir().unwrap();
        for (name, text) in state {
            text.as_ref().map_or_else(
                || fs::create_dir_all(copy.path().join(name)).unwrap(),
                |text| write(&copy.path().join(name), text),
            );
        }
        let lake = Lake::open(copy.path(), Vec::new()).unwrap();
        lake.recover().unwrap();
        let text = |name: &str| fs::read_to_string(copy.path().join(name)).unwrap_or_default();
        let mirrored = copy.path().join("_towada/tables/master/dbo/t/_delta_log").read_dir().unwrap().count();
        outcomes.push(format!(
            "{} {} {:?} {:?} {mirrored}",
            text("a"),
            text("x/b"),
            files_of(&lake, "t"),
            files_of(&lake, "u")
        ));
        Script::new(&lake).insert("t", 4).commit();
        assert!(!copy.path().join("_towada/jobs").exists());
    }
    assert!(outcomes.len() > 10);
    outcomes.dedup();
    assert_eq!(outcomes, ["old  [1] [] 1", "new new [2] [3] 2"]);
}
