//! The limits on scripts and data. Inside one a job works; past it the job is refused by the limit's word.

use crate::Diagnostic;

pub struct Limit {
    /// The name that a refusal and the manual share.
    pub word: &'static str,
    pub max: usize,
    /// The limit as a reader would say it.
    pub shown: &'static str,
    pub cure: &'static str,
}

impl Limit {
    /// The refusal. `what` is a clause such as "this script is too long".
    pub fn exceeded(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("{what}: the {} limit is {}", self.word, self.shown)).help(self.cure)
    }
}

const MIB: usize = 1 << 20;

const fn limit(word: &'static str, max: usize, shown: &'static str, cure: &'static str) -> Limit {
    Limit { word, max, shown, cure }
}

pub const SCRIPT_SIZE: Limit =
    limit("script-size", 16 * MIB, "16 MiB", "move the data into a file, or split the script");
pub const NESTING: Limit = limit("nesting", 1000, "1,000 levels", "give the inner parts names of their own");
pub const FUNCTION_DEPTH: Limit =
    limit("recursion", 50, "50 calls deep", "check that the recursion ends, and sooner than that");
pub const VIEW_DEPTH: Limit = limit("recursion", 200, "200 definitions deep", "check that no definition uses itself");
pub const EXPANDED_CALLS: Limit =
    limit("expansion", 100_000, "100,000 inlined calls", "call a function once, name its result and reuse the name");
pub const EXPANDED_TEXT: Limit =
    limit("expansion", 64 * MIB, "64 MiB of inlined text", "call a function once, name its result and reuse the name");
pub const RECORD_SIZE: Limit =
    limit("record-size", 64 * MIB, "64 MiB", "check the row delimiter and the encoding, or split the row");
pub const VALUE_BYTES: Limit = limit("value-size", 256 * MIB, "256 MiB", "keep the parts in rows of their own");
pub const VALUE_ITEMS: Limit =
    limit("value-size", 100_000_000, "100,000,000 items", "keep the items in rows of their own");
pub const DATA_DEPTH: Limit = limit("data-depth", 128, "128 levels", "flatten the data");
pub const COLUMN_COUNT: Limit = limit("column-count", 32_768, "32,768 columns", "keep the values in an array or a map");
pub const BACKTRACKING: Limit = limit(
    "backtracking",
    1_000_000,
    "1,000,000 steps, and 100 more for each byte",
    "remove nested repetition, or rewrite the pattern without back-references and look-around",
);
pub const DECOMPRESSION: Limit = limit("decompression", 2048 * MIB, "2 GiB", "compress the file with a smaller window");
pub const FILES_READ: Limit = limit("file-count", 10_000_000, "10,000,000 files read", "narrow the file set");
pub const FILES_WRITTEN: Limit =
    limit("file-count", 1_000_000, "1,000,000 files written", "put a column with fewer values in the path");

/// The stack for any thread that walks a script's trees. It is address space, touched only as deep as a script nests.
pub const STACK_BYTES: usize = 512 * MIB;
