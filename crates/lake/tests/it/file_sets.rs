use std::os::unix::fs::symlink;

use towada_ir::*;
use towada_lake::spell_value;

use crate::Root;

/// `*` is any text, `#` an `int`, `$` a string, and `Y`, `M` and `D` are parts of one date (`m` and `d` unpadded).
fn pattern(text: &str) -> PathPattern {
    let mut parts = Vec::new();
    for (index, piece) in text.split(['{', '}']).enumerate().filter(|piece| !piece.1.is_empty()) {
        parts.push(match (index % 2, piece) {
            (0, text) => PathPart::Text(text.to_owned()),
            (_, "*") => PathPart::Any,
            (_, "#") => PathPart::Column(0, None),
            (_, "$") => PathPart::Column(1, None),
            (_, "Y") => PathPart::Column(2, Some(DatePart::Year)),
            (_, "M" | "m") => PathPart::Column(2, Some(DatePart::Month(piece == "M"))),
            _ => PathPart::Column(2, Some(DatePart::Day(piece == "D"))),
        });
    }
    PathPattern { parts, span: Span::default() }
}

fn list(root: &Root, text: &str) -> Result<Vec<String>> {
    let column = |kind| VirtualColumn { column: Column::new("v", Type::optional(kind)), source: VirtualSource::Path };
    let columns = [Kind::I32, Kind::String, Kind::DateTime].map(column);
    let shown = |mut file: towada_lake::Listed| {
        file.read_status(&columns)?;
        let values = file.values.iter().zip(&columns).filter(|(value, _)| !value.is_null());
        Ok(values
            .fold(file.name.clone(), |text, (value, column)| text + " " + &spell_value(value, &column.column.ty.kind)))
    };
    root.lake.list(&pattern(text), &columns, &Settings::default())?.into_iter().map(shown).collect()
}

#[test]
fn a_name_that_does_not_convert_is_not_in_the_set() {
    let root =
        Root::with_files(&["lake/a/x_y_12.csv", "lake/a/x_z.csv", "lake/a/q_99999999999.csv", "lake/a/d_1.csv/inner"]);
    assert_eq!(list(&root, "/a/{$}_{#}.csv").unwrap(), ["/a/x_y_12.csv 12 x_y"]);
}

#[test]
fn date_parts_make_one_date_and_must_agree() {
    let root = Root::with_files(&[
        "lake/2020/02/2020-2-29",
        "lake/2021/02/2021-2-29",
        "lake/2020/03/2020-4-1",
        "lake/2020/11/2020-11-3",
    ]);
    let expected = ["2020/02/2020-2-29 2020-02-29T00:00:00", "2020/11/2020-11-3 2020-11-03T00:00:00"];
    assert_eq!(list(&root, "{Y}/{M}/{Y}-{m}-{d}").unwrap(), expected);
}

#[test]
fn many_wildcards_give_up_quickly() {
    let root = Root::with_files(&[&format!("lake/{}", "a".repeat(200))]);
    assert!(list(&root, &format!("{}b", "{*}a".repeat(40))).unwrap().is_empty());
}

#[test]
fn a_set_never_holds_staged_files() {
    let root = Root::with_files(&["lake/_towada/jobs/x", "lake/a/.towada-staged-1/x", "lake/a/b/x"]);
    assert_eq!(list(&root, "{*}/{*}/x").unwrap(), ["a/b/x"]);
}

#[test]
fn links_are_followed_only_within_the_root_and_its_mounts() {
    let root = Root::with_files(&["lake/in/a", "far/b", "secret/c"]);
    for (target, link) in [("in", "near"), ("../far", "mounted"), ("../secret", "out"), ("../nowhere", "in/broken")] {
        symlink(target, root.base.join("lake").join(link)).unwrap();
    }
    assert_eq!(list(&root, "near/a").unwrap(), ["near/a"]);
    assert_eq!(list(&root, "mounted/{*}").unwrap(), ["mounted/b"]);
    for path in ["out/c", "{*}/c", "../secret/c", "in/../../secret/{*}", "adl://acct/../secret/c"] {
        assert!(list(&root, path).unwrap_err().message.contains("outside"), "{path}");
    }
    assert!(list(&root, "in/{*}").unwrap_err().message.contains("in/broken"));
}

#[test]
fn a_mount_matches_whole_names_and_any_case_of_host() {
    let root = Root::with_files(&["far/b"]);
    assert_eq!(list(&root, "ADL://Acct/{*}").unwrap(), ["ADL://Acct/b"]);
    for path in ["adl://acct2/b", "C:/b"] {
        assert_eq!(list(&root, path).unwrap_err().cause, Cause::Needs("a mount".to_owned()), "{path}");
    }
}

#[test]
fn an_output_stays_in_its_folder_and_out_of_towadas_own() {
    let root = Root::with_files(&["lake/out/a"]);
    let refusal = |text: &str, path: &str| root.lake.output_file(&pattern(text), path).unwrap_err().message;
    assert!(refusal("out/{$}/x", "out/../x").contains("outside"));
    for path in ["_towada/x", "out/../_towada", "towada.toml", "/"] {
        assert!(refusal(path, path).contains("reserved"), "{path}");
    }
    assert!(refusal("out", "out").contains("folder"));
}
