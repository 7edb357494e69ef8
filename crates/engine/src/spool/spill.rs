//! The job's one spill file. It has no name, so only this process can read it, and it vanishes however the job ends.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use datafusion_execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::Stream;
use towada_ir::Diagnostic;

use crate::failure::{Failure, Result};
use crate::runtime::{Monitor, count, lock};

/// Extents start on a multiple of this, so that freeing one frees whole disk blocks.
const PAGE: u64 = 4096;

pub(super) struct SpillSpace {
    folder: PathBuf,
    file: OnceLock<std::io::Result<File>>,
    end: AtomicU64,
    monitor: Arc<Monitor>,
}

/// Bytes in the spill file, given back to the disk when dropped.
pub(super) struct Extent {
    space: Arc<SpillSpace>,
    start: u64,
    length: u64,
}

impl SpillSpace {
    pub(super) fn new(folder: PathBuf, monitor: Arc<Monitor>) -> Self {
        Self { folder, file: OnceLock::new(), end: AtomicU64::new(0), monitor }
    }

    fn failure(&self, action: &str, error: &std::io::Error) -> Failure {
        let failure = Diagnostic::io(action, format_args!("a spill file in {}", self.folder.display()), error);
        failure.help("name a folder with more room in --temp-dir, or raise --memory").into()
    }

    fn file(&self) -> Result<&File> {
        let file = self.file.get_or_init(|| tempfile::tempfile_in(&self.folder));
        file.as_ref().map_err(|error| self.failure("create", error))
    }

    pub(super) fn write(self: &Arc<Self>, bytes: &[u8]) -> Result<Extent> {
        let length = bytes.len() as u64;
        let start = self.end.fetch_add(length.next_multiple_of(PAGE), Ordering::Relaxed);
        self.file()?.write_all_at(bytes, start).map_err(|error| self.failure("write", &error))?;
        count(&self.monitor.bytes_spilled, length);
        Ok(Extent { space: self.clone(), start, length })
    }
}

impl Extent {
    pub(super) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let read = self.space.file()?.read_exact_at(&mut bytes, self.start + range.start);
        read.map(|()| bytes).map_err(|error| self.space.failure("read", &error))
    }
}

#[cfg(target_os = "linux")]
impl Drop for Extent {
    fn drop(&mut self) {
        use rustix::fs::{FallocateFlags, fallocate};
        // Where the file system cannot do this, the space comes back when the job ends.
        if let Ok(file) = self.space.file() {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            fallocate(file, hole, self.start, self.length.next_multiple_of(PAGE)).ok();
        }
    }
}

/// Lends the spill file to DataFusion's sort, which would otherwise hold a named file open for each run.
pub(super) struct SortFiles(pub Arc<SpillSpace>);

type Extents = Arc<Mutex<Vec<Arc<Extent>>>>;

struct Run {
    space: Arc<SpillSpace>,
    extents: Extents,
    buffer: Vec<u8>,
}

impl TempFileFactory for SortFiles {
    fn create_temp_file(&self, _: &str) -> datafusion_common::Result<Arc<dyn SpillFile>> {
        Ok(Arc::new(Run { space: self.0.clone(), extents: Extents::default(), buffer: Vec::new() }))
    }
}

impl SpillFile for Run {
    fn size(&self) -> Option<u64> {
        Some(lock(&self.extents).iter().map(|extent| extent.length).sum())
    }

    fn read_stream(
        &self,
    ) -> datafusion_common::Result<Pin<Box<dyn Stream<Item = datafusion_common::Result<Bytes>> + Send>>> {
        let read = |extent: Arc<Extent>| Ok(extent.read(0..extent.length)?.into());
        Ok(Box::pin(futures::stream::iter(lock(&self.extents).clone().into_iter().map(read))))
    }

    fn open_writer(&self) -> datafusion_common::Result<Box<dyn SpillWriter>> {
        Ok(Box::new(Run { space: self.space.clone(), extents: self.extents.clone(), buffer: Vec::new() }))
    }
}

impl Write for Run {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        const EXTENT_BYTES: usize = 64 << 10;
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= EXTENT_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        if !self.buffer.is_empty() {
            let extent =
                self.space.write(&self.buffer).map_err(|failure| std::io::Error::other(failure.to_string()))?;
            lock(&self.extents).push(Arc::new(extent));
            self.buffer.clear();
        }
        Ok(())
    }
}

impl SpillWriter for Run {
    fn finish(&mut self) -> datafusion_common::Result<()> {
        Ok(self.flush()?)
    }
}
