//! Runs the cases in `tests/cases`, whose README gives the format.

use std::path::Path;

use crate::sandbox::Sandbox;

const VARIANTS: [&[&str]; 2] = [&["--threads", "1"], &["--threads", "4", "--memory", "32M"]];

#[test]
fn every_case_gives_what_it_expects() {
    let wanted = std::env::var("TOWADA_CASE").unwrap_or_default();
    let entries = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let paths: Vec<_> = paths
        .filter(|path| path.to_str().is_some_and(|path| path.ends_with(".case") && path.contains(&wanted)))
        .collect();
    assert!(!paths.is_empty(), "no case matches {wanted:?}");
    let failures: Vec<String> = paths.iter().filter_map(|path| check(path).err()).collect();
    assert!(failures.is_empty(), "{} of {} cases failed\n\n{}", failures.len(), paths.len(), failures.join("\n"));
}

fn check(path: &Path) -> Result<(), String> {
    let text = std::fs::read_to_string(path).unwrap();
    let (given, expected) = text.split_at(text.find("\n=== expect ").map_or(text.len(), |at| at + 1));
    let mut expected = expected.to_owned();
    for (index, variant) in VARIANTS.iter().enumerate() {
        let actual = outcome(given, &expected, variant);
        if index == 0 && std::env::var_os("TOWADA_BLESS").is_some() {
            std::fs::write(path, format!("{given}{actual}")).unwrap();
            expected = actual;
        } else if sorted_sections(&actual) != sorted_sections(&expected) {
            return Err(format!("{} with {variant:?}\n--- expected\n{expected}--- got\n{actual}", path.display()));
        }
    }
    Ok(())
}

fn sorted_sections(text: &str) -> Vec<(String, String)> {
    let mut sections: Vec<(String, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match (line.strip_prefix("=== "), sections.last_mut()) {
            (Some(name), _) => sections.push((name.trim_end().to_owned(), String::new())),
            (None, Some((_, body))) => body.push_str(line),
            (None, None) => {}
        }
    }
    sections.sort_by(|a, b| a.0.cmp(&b.0));
    sections
}

/// The expectations that this run would meet.
fn outcome(given: &str, expected: &str, variant: &[&str]) -> String {
    let (sandbox, sections) = (Sandbox::new(), sorted_sections(given));
    let mut runs: Vec<Vec<&str>> = Vec::new();
    for (name, body) in &sections {
        match name.strip_prefix("escaped ") {
            Some(name) => sandbox.write(name, unescape(body)),
            None if name == "run" => runs.push(body.lines().collect()),
            None => sandbox.write(name, body),
        }
    }
    if runs.is_empty() {
        runs.push(vec!["run", "job.usql"]);
    }
    let before = sandbox.files();
    let (mut stdout, mut stderr, mut statuses) = (Vec::new(), Vec::new(), Vec::new());
    for mut args in runs {
        if args[0] == "run" && !args.contains(&"--threads") && !args.contains(&"--memory") {
            args.extend(variant);
        }
        let output = sandbox.run(&args);
        stdout.extend(output.stdout);
        stderr.extend(output.stderr);
        statuses.push(output.status.code().map_or_else(|| output.status.to_string(), |code| code.to_string()));
    }

    let status = if statuses.iter().all(|status| status == "0") { String::new() } else { statuses.join(" ") + "\n" };
    let streams = [("stdout", stdout), ("stderr", stderr), ("status", status.into_bytes())];
    let streams =
        streams.into_iter().filter(|stream| !stream.1.is_empty()).map(|(name, bytes)| (name.to_owned(), bytes));
    let is_stored =
        |name: &str| name.contains("_towada/log/") || name.contains("_towada/tables/") || name.starts_with("scratch/");
    let written =
        sandbox.files().into_iter().filter(|(name, bytes)| before.get(name) != Some(bytes) && !is_stored(name));
    let mut outcome = String::new();
    for (name, bytes) in written.chain(streams) {
        let as_text = std::str::from_utf8(&bytes)
            .ok()
            .filter(|text| (text.is_empty() || text.ends_with('\n')) && !text.contains('\0'));
        outcome += &match as_text.filter(|_| !expected.contains(&format!("=== expect escaped {name}\n"))) {
            Some(text) => format!("=== expect {name}\n{}", text.replace("\r\n", "\n")),
            None => format!(
                "=== expect escaped {name}\n{}",
                bytes.split_inclusive(|&byte| byte == b'\n').map(escape).collect::<String>()
            ),
        };
    }
    outcome
}

fn escape(line: &[u8]) -> String {
    let byte =
        |byte: &u8| if b"\"'".contains(byte) { char::from(*byte).to_string() } else { byte.escape_ascii().to_string() };
    line.iter().map(byte).collect::<String>() + "\n"
}

fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match rest {
            [] => return bytes,
            [b'\n', ..] => (None, 1),
            [b'\\', b'x', ..] => (Some(u8::from_str_radix(std::str::from_utf8(&rest[2..4]).unwrap(), 16).unwrap()), 4),
            [b'\\', b'r', ..] => (Some(b'\r'), 2),
            [b'\\', b'n', ..] => (Some(b'\n'), 2),
            [b'\\', b't', ..] => (Some(b'\t'), 2),
            [b'\\', other, ..] => (Some(*other), 2),
            [other, ..] => (Some(*other), 1),
        };
        bytes.extend(byte);
        rest = &rest[length..];
    }
}
