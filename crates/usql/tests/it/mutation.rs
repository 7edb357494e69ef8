//! Scripts damaged at random are compiled or refused with a true place, and never cause a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::programs::scripts;
use crate::{compile, with_stack};

/// Words, and each other character alone.
fn pieces(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || "@_".contains(c);
    let mut rest = source;
    let next = || {
        let first = rest.chars().next()?;
        let length = if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let piece;
        (piece, rest) = rest.split_at(length);
        Some(piece)
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn damaged_scripts_never_panic() {
    with_stack(|| {
        let sources = [scripts("well_formed"), scripts("diagnostics")].concat();
        let config = Config { failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let edits = prop::collection::vec((0..5, any::<Index>(), any::<Index>()), 1..4);
        let check = |edits: Vec<(i32, Index, Index)>| {
            for (_, source) in &sources {
                let mut pieces = pieces(source);
                for (kind, first, second) in &edits {
                    let (first, second) = (first.index(pieces.len()), second.index(pieces.len()));
                    let is_word = |piece: &str| piece.starts_with(char::is_alphanumeric);
                    match kind {
                        0 => pieces[first] = "",
                        1 => pieces[first] = pieces[second],
                        2 => pieces.truncate(first + 1),
                        // Putting one word for another often leaves a script that reaches the binder.
                        _ => {
                            let word = |from: usize| (from..pieces.len()).find(|&place| is_word(pieces[place]));
                            if let Some((first, second)) = word(first).zip(word(second)) {
                                pieces[first] = pieces[second];
                            }
                        }
                    }
                }
                let damaged = pieces.concat();
                let compiled = compile(&damaged);
                prop_assert_eq!(compiled.job.is_none(), compiled.diagnostics.iter().any(|found| found.is_error()));
                for found in compiled.diagnostics {
                    prop_assert!(!found.message.is_empty());
                    prop_assert!(found.span.is_some_and(|span| damaged.get(span.range()).is_some()), "{found}");
                }
            }
            Ok(())
        };
        runner.run(&edits, check).unwrap();
    });
}
