//! Random jobs, run by the engine under several settings and by a plain interpreter. The answers must agree.

mod generator;
mod reference;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use generator::Generator;
use towada_engine::{Monitor, Resources};
use towada_ir::{Job, Settings, explain, limits};
use towada_lake::Lake;

/// Runs the job and compares every output. Gives the bytes spilled.
fn check(seed: u64, job: &Job, tables: &HashMap<String, Vec<reference::Row>>, settings: &[(usize, usize)]) -> u64 {
    let root = tempfile::tempdir().unwrap();
    for (name, rows) in tables {
        std::fs::write(root.path().join(name), reference::csv(&generator::table_columns(), rows)).unwrap();
    }
    let expected = reference::outputs(job, tables);
    let (optimised, lake) = (towada_ir::optimise(job.clone()), Lake::open(root.path(), Vec::new()).unwrap());
    let mut spilled = 0;
    for &(threads, memory) in settings {
        let (resources, monitor) =
            (Resources { threads, memory, temp_dir: root.path().to_owned() }, Arc::<Monitor>::default());
        let describe = || {
            let steps = explain::describe(&optimised, &towada_lake::spell_value);
            let steps: Vec<_> = steps
                .iter()
                .map(|step| format!("#{} {} {:?} {}", step.id, step.operator, step.inputs, step.detail))
                .collect();
            format!("seed {seed}, {threads} threads, {memory} bytes\n{}", steps.join("\n"))
        };
        towada_engine::run(&optimised, &lake, &Settings::default(), &resources, &monitor)
            .unwrap_or_else(|fault| panic!("{fault}\n{}", describe()));
        spilled += monitor.bytes_spilled.load(Ordering::Relaxed);
        for (index, (output, expected)) in job.outputs.iter().zip(&expected).enumerate() {
            let name = format!("out{index}.csv");
            let actual = std::fs::read_to_string(root.path().join(&name)).unwrap();
            let [mut actual, mut expected] =
                [&actual, expected].map(|text| text.split_terminator("\r\n").collect::<Vec<_>>());
            if output.order.is_empty() {
                actual.sort_unstable();
                expected.sort_unstable();
            }
            let difference = actual.iter().zip(&expected).find(|(actual, expected)| actual != expected);
            assert!(
                actual == expected,
                "{}: {} rows for {}, {difference:?}\n{}",
                name,
                actual.len(),
                expected.len(),
                describe()
            );
        }
    }
    spilled
}

fn run_seeds(seeds: std::ops::Range<u64>, rows: usize, operators: usize, settings: &'static [(usize, usize)]) -> u64 {
    let offset = std::env::var("TOWADA_SEED").map_or(0, |seed| seed.parse().unwrap());
    let run = move |seed| {
        let (job, tables) = Generator::new(seed + offset, rows).job(operators);
        check(seed + offset, &job, &tables, settings)
    };
    std::thread::Builder::new()
        .stack_size(limits::STACK_BYTES)
        .spawn(move || seeds.map(run).sum())
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn small_jobs_of_many_operators() {
    run_seeds(0..300, 40, 9, &[(2, 1 << 30)]);
}

#[test]
fn large_jobs_on_many_threads_and_in_little_memory() {
    let spilled = run_seeds(1000..1016, 20_000, 3, &[(4, 1 << 30), (1, 1 << 20)]);
    assert!(spilled > 0);
}
