//! How much of the machine a job may use.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use towada::{Diagnostic, Resources};

use super::Stop;

const LEAST_MEMORY: usize = 32 << 20;
/// The allocator asks for huge pages, which are quicker, but tens of megabytes of them stay partly empty.
const ROOM_FOR_HUGE_PAGES: usize = 256 << 20;

#[derive(Args)]
pub(super) struct ResourceArgs {
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The memory to use before spilling, such as 512M or 8G [default: most of what is free]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    /// Where to spill [default: $TMPDIR]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl ResourceArgs {
    pub(super) fn resolve(self) -> Result<Resources, Stop> {
        if let Some(folder) = &self.temp_dir {
            tempfile::tempfile_in(folder)
                .map_err(|error| Stop::Usage(Diagnostic::io("use --temp-dir", folder.display(), &error)))?;
        }
        let memory = self.memory.unwrap_or_else(|| (free_memory() / 3 * 2).max(LEAST_MEMORY));
        if memory < ROOM_FOR_HUGE_PAGES {
            use_small_pages();
        }
        Ok(Resources {
            threads: self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get),
            memory,
            temp_dir: self.temp_dir.unwrap_or_else(std::env::temp_dir),
        })
    }
}

#[allow(unsafe_code)]
fn use_small_pages() {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes no pointers. If it fails, the process only takes more memory.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize)
    };
}

fn memory_size(text: &str) -> Result<usize, &'static str> {
    const FORM: &str = "expected bytes, or a number and K, M, G or T, as in 512M";
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = match unit {
        "" | "B" => 0,
        _ if ["", "B", "IB"].contains(&&unit[1..]) => "KMGT".find(&unit[..1]).ok_or(FORM)? + 1,
        _ => return Err(FORM),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| FORM)? * 1024f64.powi(power as i32);
    if bytes < LEAST_MEMORY as f64 { Err("a job needs at least 32M") } else { Ok(bytes as usize) }
}

/// What the system has available, or the container's limit if that is less.
fn free_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.available_memory()) as usize
}
