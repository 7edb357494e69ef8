//! What only a whole process shows: signals, system limits, pipes and exit statuses.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::Sandbox;

/// Writes rows for hours.
const ENDLESS: &str = r#"
    @n = SELECT n FROM (VALUES (1)) AS v(x) CROSS APPLY EXPLODE(Enumerable.Range(x, 30000)) AS t(n);
    @r = SELECT a.n FROM @n AS a CROSS JOIN @n AS b CROSS JOIN @n AS c WHERE (a.n + b.n + c.n) % 50 == 0;
    OUTPUT @r TO "/out/kept.csv" USING Outputters.Csv();"#;

const ONE_ROW: &str = r#"@r = SELECT * FROM (VALUES (1)) AS t(n); OUTPUT @r TO "/one.csv" USING Outputters.Csv();"#;

/// Starts the endless job, and returns once it has staged some output.
fn start_endless(sandbox: &Sandbox) -> Child {
    sandbox.write("out/kept.csv", "old");
    let mut child = sandbox.command(&["run", "-l", "usql", "-e", ENDLESS, "--memory", "32M"]).spawn().unwrap();
    while sandbox.files().len() == 1 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child
}

fn stderr(output: &std::process::Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn a_signal_ends_the_job_and_leaves_the_old_output() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let mut child = start_endless(&sandbox);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(sandbox.files(), [("out/kept.csv".to_owned(), b"old".to_vec())].into());
    }
}

#[test]
fn the_next_job_clears_up_after_a_killed_one() {
    let sandbox = Sandbox::new();
    let mut child = start_endless(&sandbox);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(sandbox.run(&["run", "-l", "usql", "-e", ONE_ROW]).status.success());
    assert_eq!(sandbox.files().into_keys().collect::<Vec<_>>(), ["one.csv", "out/kept.csv"]);
}

fn run_under(limit: &str, sandbox: &Sandbox, script: &str) -> std::process::Output {
    let shell = format!(r#"ulimit {limit}; exec "$0" run -l usql -e "$1" --threads 8"#);
    Command::new("sh")
        .args(["-c", &shell, env!("CARGO_BIN_EXE_towada"), script])
        .current_dir(sandbox.path())
        .output()
        .unwrap()
}

#[test]
fn a_write_that_fails_names_the_output_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("out/kept.csv", "old");
    let output = run_under("-f 64", &sandbox, ENDLESS);
    assert_eq!(output.status.code(), Some(1));
    assert!(stderr(&output).contains("cannot write /out/kept.csv: File too large"), "{}", stderr(&output));
    assert_eq!(sandbox.files().len(), 1);
}

#[test]
fn many_files_need_few_descriptors() {
    let sandbox = Sandbox::new();
    (0..600).for_each(|n| sandbox.write(&format!("in/{n}.csv"), format!("{},{n}\n", n % 300)));
    let script = r#"@t = EXTRACT k int, n int FROM "/in/{*}.csv" USING Extractors.Csv();
        OUTPUT @t TO "/out/{k}.csv" ORDER BY n DESC USING Outputters.Csv(outputHeader: true);"#;
    let output = run_under("-n 64", &sandbox, script);
    assert!(output.status.success(), "{}", stderr(&output));
    let files = sandbox.files();
    assert_eq!((files.len(), files["out/7.csv"].as_slice()), (900, &b"\"n\"\r\n307\r\n7\r\n"[..]));
}

#[test]
fn a_large_file_keeps_its_order_whatever_its_line_breaks() {
    // The quoted field is longer than a range and has no quote inside, so a reader within it guesses wrongly.
    for field in [String::new(), "7,\n".repeat(700_000)] {
        let sandbox = Sandbox::new();
        let row = |n: u32| format!("{n},\"{}\"\r\n", if n == 50_000 { &field } else { "a\nb" });
        let text: String = (0..150_000).map(row).collect();
        sandbox.write("in.csv", &text);
        let script = r#"@t = EXTRACT n int, s string FROM "/in.csv" USING Extractors.Csv(); OUTPUT @t TO "/out.csv" USING Outputters.Csv();"#;
        let output = sandbox.run(&["run", "-l", "usql", "-e", script, "--threads", "4"]);
        assert!(output.status.success(), "{}", stderr(&output));
        assert!(sandbox.files()["out.csv"] == text.as_bytes());
    }
}

#[test]
fn jobs_that_write_the_same_outputs_take_turns() {
    let sandbox = Sandbox::new();
    let script = r#"@r = SELECT * FROM (VALUES (@who)) AS t(who);
        OUTPUT @r TO "/a.csv" USING Outputters.Csv(); OUTPUT @r TO "/b/c.csv" USING Outputters.Csv();"#;
    let start =
        |who: u32| sandbox.command(&["run", "-l", "usql", "-e", script, "-p", &format!("who={who}")]).spawn().unwrap();
    let children: Vec<Child> = (0..12).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let files = sandbox.files();
    assert_eq!((files.len(), &files["a.csv"]), (2, &files["b/c.csv"]));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new()
        .command(&["explain", "-l", "usql", "-e", ONE_ROW])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), stderr(&output).as_str()), (Some(141), ""));
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let sandbox = Sandbox::new();
    for [option, value] in [
        ["--memory", "31M"],
        ["--memory", "1X"],
        ["--temp-dir", "absent"],
        ["--root", "absent"],
        ["--time-zone", "Mars"],
        ["-p", "x"],
    ] {
        assert_eq!(
            sandbox.run(&["run", "-l", "usql", "-e", ONE_ROW, option, value]).status.code(),
            Some(2),
            "{option} {value}"
        );
    }
    assert!(sandbox.run(&["run", "-l", "usql", "-e", ONE_ROW, "--memory", "0.5GiB"]).status.success());
}

#[test]
fn the_readme_shows_what_its_example_writes() {
    let (sandbox, project) = (Sandbox::new(), std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")));
    let read = |name: &str| std::fs::read_to_string(project.join(name)).unwrap();
    sandbox.write("input/logbook.csv", read("examples/input/logbook.csv"));
    for script in ["examples/tags.usql", "examples/daily.usql"] {
        let output = sandbox.run(&["run", project.join(script).to_str().unwrap()]);
        assert!(output.status.success() && output.stderr.is_empty(), "{}", stderr(&output));
    }
    let result = String::from_utf8(sandbox.files()["out/tags.csv"].clone()).unwrap();
    assert!(read("README.md").contains(&result.replace('\r', "")), "{result}");
}
