//! Getting written bytes onto the disk.

use std::fs::File;
use std::io;
use std::path::Path;

/// Asks the system to begin writing a file out in a range, so that the sync at commit finds little left to do.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn start_writeback(file: &File, written: std::ops::Range<u64>) {
    /// Starts a write for each whole stretch of this size, which keeps the disk's requests large.
    const STRETCH: u64 = 4 << 20;
    let (from, end) = (written.start / STRETCH * STRETCH, written.end / STRETCH * STRETCH);
    if from < end {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        // SAFETY: the call takes no pointers, and `file` keeps the descriptor open. A failure shows again at the sync.
        unsafe { libc::sync_file_range(descriptor, from as _, (end - from) as _, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn start_writeback(_: &File, _: std::ops::Range<u64>) {}

/// Makes files or folders durable. Gives the index of the one that failed.
pub(crate) fn sync_all(paths: &[&Path]) -> Result<(), (usize, io::Error)> {
    // Writing out a whole file system once is quicker than a journal commit for each of many files, and the syncs
    // below then find nothing to do but report errors.
    #[cfg(target_os = "linux")]
    if paths.len() > 16 {
        File::open(paths[0]).and_then(|file| Ok(rustix::fs::syncfs(file)?)).map_err(|error| (0, error))?;
    }
    paths
        .iter()
        .enumerate()
        .try_for_each(|(index, path)| File::open(path).and_then(|file| file.sync_all()).map_err(|error| (index, error)))
}
