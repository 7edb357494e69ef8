//! `towada run`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use towada::{Diagnostic, Monitor, Session};

use super::resources::ResourceArgs;
use super::{ScriptArgs, SessionArgs, Stop, compile, progress, report};

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    script: ScriptArgs,
    #[command(flatten)]
    session: SessionArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    /// Write the job's counts of files, bytes and rows here, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

impl Run {
    pub(super) fn execute(self) -> Result<(), Stop> {
        let start = Instant::now();
        let resources = self.resources.resolve()?;
        let (session, monitor) =
            (Arc::new(self.session.open(Some(resources.temp_dir.clone()))?), Arc::<Monitor>::default());
        stop_on_signals(session.clone(), monitor.clone())
            .map_err(|error| Diagnostic::io("listen for", "signals", &error))?;
        // Opened first, so that a path at fault stops the job before it changes anything.
        let create = |path: PathBuf| {
            File::create(&path).map_err(|error| Stop::Usage(Diagnostic::io("write", path.display(), &error)))
        };
        let stats_file = self.stats.map(create).transpose()?;
        let script = self.script.read()?;
        session.lake().recover()?;
        let job = compile(&session, &script)?;

        let outcome = progress::while_showing(&monitor, || session.run(&script, job, &resources, &monitor));
        while monitor.cancelled.load(Ordering::Relaxed) {
            // The thread that heard the signal ends the process.
            std::thread::park();
        }
        report::show(outcome.as_ref().map_or_else(std::slice::from_ref, Vec::as_slice), Some(&script));
        if let Some(Err(error)) = stats_file.map(|mut file| file.write_all(stats(&monitor, start).as_bytes())) {
            report::show(&[Diagnostic::warning(format!("--stats cannot be written: {error}"))], None);
        }
        outcome.map(drop).map_err(|_| Stop::Reported)
    }
}

/// Ends the process at once, whatever its threads are doing, leaving no staged file and no commit half made.
fn stop_on_signals(session: Arc<Session>, monitor: Arc<Monitor>) -> std::io::Result<()> {
    // With a handler for SIGXFSZ, a write past `ulimit -f` fails like any other.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    std::thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        monitor.cancelled.store(true, Ordering::Relaxed);
        session.lake().abandon(|| {
            progress::clear();
            signal_hook::low_level::emulate_default_handler(signal).ok();
            signal_hook::low_level::exit(128 + signal)
        });
    })?;
    Ok(())
}

fn stats(monitor: &Monitor, start: Instant) -> String {
    let read = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
    let stats = serde_json::json!({
        "files_read": read(&monitor.files_read),
        "files_skipped": read(&monitor.files_skipped),
        "bytes_read": read(&monitor.bytes_read),
        "rows_read": read(&monitor.rows_read),
        "rows_written": read(&monitor.rows_written),
        "bytes_spilled": read(&monitor.bytes_spilled),
        "seconds": start.elapsed().as_secs_f64(),
    });
    format!("{stats}\n")
}
