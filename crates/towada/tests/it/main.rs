//! Tests of the `towada` binary, as a user runs it.

mod cases;
mod process;
mod sandbox;
mod stored;
