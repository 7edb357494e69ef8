//! The progress bar of a long job. It shows only on a terminal.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use towada::Monitor;

const QUIET_AT_FIRST: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub(super) fn while_showing<T>(monitor: &Monitor, job: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return job();
    }
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if ended.recv_timeout(QUIET_AT_FIRST) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
            let reading = style("{spinner} {elapsed} {wide_bar} {binary_bytes} of {binary_total_bytes} read, {msg}");
            // How long the rest will take is not known, and a full bar would say that it is done.
            let working = style("{spinner} {elapsed} working on the {binary_bytes} read, {msg}");
            let bar = ProgressBar::new(0).with_style(reading.clone());
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let total = monitor.bytes_to_read.load(Relaxed);
                let read = monitor.bytes_read.load(Relaxed).min(total);
                bar.set_style(if read < total { reading.clone() } else { working.clone() });
                bar.set_length(total);
                bar.set_position(read);
                bar.set_message(format!("{} rows written", HumanCount(monitor.rows_written.load(Relaxed))));
            }
            bar.finish_and_clear();
        });
        let _running = running;
        job()
    })
}

/// For a process that is about to end, and may be showing the bar.
pub(super) fn clear() {
    if std::io::stderr().is_terminal() {
        console::Term::stderr().clear_line().ok();
    }
}
