//! What an earlier towada stored must open, whole, in every later one.

use std::path::Path;

use crate::sandbox::Sandbox;

#[test]
fn a_lake_of_version_1_is_read_and_written() {
    let (sandbox, stored) = (Sandbox::new(), Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored")));
    for file in walkdir::WalkDir::new(stored.join("version-1"))
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file())
    {
        sandbox.write(
            file.path().strip_prefix(stored.join("version-1")).unwrap().to_str().unwrap(),
            std::fs::read(file.path()).unwrap(),
        );
    }
    let output = sandbox.run(&["run", stored.join("read.usql").to_str().unwrap(), "--stats", "stats.json"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = |name: &str| String::from_utf8(sandbox.files()[name].clone()).unwrap().replace('\r', "");
    let fine = "0.1234567890123456789012345678";
    let things = [
        "1,1.50,1601-01-01T00:00:00.0000001Z,18446744073709551615,55296,1.50".to_owned(),
        format!("2,{fine},1601-01-01T00:00:00.0000002Z,18446744073709551615,55296,{fine}"),
        "3,,1601-01-01T00:00:00.0000003Z,18446744073709551615,55296,".to_owned(),
    ];
    assert_eq!(text("things.csv").lines().collect::<Vec<_>>(), things);
    assert_eq!(text("sales.csv"), "\"1 Jan 0 0.20\",12\n");
    assert!(text("stats.json").contains(r#""files_read":4,"files_skipped":6"#), "{}", text("stats.json"));
}
