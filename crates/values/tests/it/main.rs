//! Expected values come from .NET 10, or from .NET Framework's documented rules where the two differ.

mod dates;
mod decimals;
mod encodings;
mod numbers;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn text(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).unwrap()
}

/// The value's text, or the exception's name.
fn outcome<T: ToString>(result: towada_values::Result<T>) -> String {
    result.map_or_else(|exception| exception.name.to_owned(), |value| value.to_string())
}
