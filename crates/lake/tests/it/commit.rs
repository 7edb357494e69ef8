use std::fs;

use towada_lake::{StagedFile, Staging};

use crate::{Root, write};

fn staged(root: &Root, staging: &mut Staging<'_>, names: &[&str]) -> Vec<StagedFile> {
    let file = |(index, name): (usize, &&str)| {
        let staged = staging.folder_for(&root.base.join("lake")).unwrap().join(index.to_string());
        write(&staged, "new");
        StagedFile { staged, target: root.base.join("lake").join(name), name: (*name).to_owned() }
    };
    names.iter().enumerate().map(file).collect()
}

/// Every file and empty folder under the root, with each file's text.
fn contents(root: &Root) -> Vec<String> {
    let (mut pending, mut found) = (vec![root.base.join("lake")], Vec::new());
    while let Some(path) = pending.pop() {
        let inside: Vec<_> = path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        let name = path.strip_prefix(root.base.join("lake")).unwrap().display();
        found.extend(inside.is_empty().then(|| format!("{name} {}", fs::read_to_string(&path).unwrap_or_default())));
        pending.extend(inside);
    }
    found.sort();
    found
}

#[test]
fn a_commit_replaces_and_creates_and_leaves_nothing_else() {
    let root = Root::with_files(&["lake/a"]);
    let mut staging = root.lake.stage().unwrap();
    let files = staged(&root, &mut staging, &["a", "x/y/b"]);
    staging.commit(&files).unwrap();
    assert_eq!(contents(&root), ["a new", "x/y/b new"]);
}

#[test]
fn a_commit_that_fails_part_way_changes_nothing() {
    // The last name is too long for any file system, which shows only when the others have been moved.
    for last in ["x".to_owned(), "a/c".to_owned(), "n".repeat(300)] {
        let root = Root::with_files(&["lake/a"]);
        let mut staging = root.lake.stage().unwrap();
        let files = staged(&root, &mut staging, &["a", "x/b", &last]);
        assert!(staging.commit(&files).unwrap_err().message.contains(&last));
        assert_eq!(contents(&root), ["a old"]);
    }
}

/// What a killed job leaves after this many steps: recording its intent is the first, and each move is one more.
fn killed_after(steps: usize, version: u32) -> Root {
    let root = Root::with_files(&["lake/a"]);
    let (lake, moves) = (root.base.join("lake"), [("_towada/jobs/dead/0", "a"), ("_towada/jobs/dead/1", "x/b")]);
    moves.iter().for_each(|(staged, _)| write(&lake.join(staged), "new"));
    if steps > 0 {
        write(
            &lake.join("_towada/jobs/dead/intent.json"),
            &serde_json::json!({ "version": version, "moves": moves }).to_string(),
        );
        fs::create_dir(lake.join("x")).unwrap();
    }
    moves
        .iter()
        .take(steps.saturating_sub(1))
        .for_each(|(staged, target)| fs::rename(lake.join(staged), lake.join(target)).unwrap());
    root
}

#[test]
fn a_crash_at_any_step_leaves_all_or_none() {
    for steps in 0..=3 {
        let root = killed_after(steps, 1);
        root.lake.recover().unwrap();
        drop(root.lake.stage().unwrap());
        assert_eq!(contents(&root), if steps == 0 { &["a old"][..] } else { &["a new", "x/b new"] }, "{steps}");
    }
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let root = killed_after(1, 2);
    assert!(root.lake.recover().unwrap_err().message.contains("version 2"));
    assert_eq!(contents(&root).len(), 5);
}

#[test]
fn recovery_leaves_a_running_job_alone() {
    let root = Root::with_files(&[]);
    let mut staging = root.lake.stage().unwrap();
    let files = staged(&root, &mut staging, &["a"]);
    root.lake.recover().unwrap();
    staging.commit(&files).unwrap();
    assert_eq!(contents(&root), ["a new"]);
}
