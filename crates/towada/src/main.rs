//! The command line. Only this binary prints, and only it picks the exit status.

mod cli;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let command = cli::Command::parse();
    let worker = std::thread::Builder::new().stack_size(towada::STACK_BYTES).spawn(|| command.execute());
    match worker {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => cli::Stop::from(towada::Diagnostic::io("start", "a thread", &error)).exit(),
    }
}
