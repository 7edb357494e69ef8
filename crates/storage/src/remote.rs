//! Object stores. Their clients are asynchronous, and run on threads that start when a store is first used.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path as Key;
use object_store::{Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use crate::{Entry, EntryKind, Object, Status};

type Store = Arc<dyn ObjectStore>;

/// Files above this size are uploaded in parts.
const PART_BYTES: u64 = 16 << 20;
const MOST_PARTS: u64 = 9000;

/// A request that is under way.
pub(crate) struct Pending<T>(Receiver<io::Result<T>>);

impl<T> Pending<T> {
    pub(crate) fn wait(self) -> io::Result<T> {
        self.0.recv().map_err(|_| io::Error::other("the request ended without an answer"))?
    }
}

fn io_error(error: Error) -> io::Error {
    let kind = match error {
        Error::NotFound { .. } => io::ErrorKind::NotFound,
        Error::AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
        Error::Precondition { .. } => crate::handle::CHANGED,
        _ => io::ErrorKind::Other,
    };
    // A signed URL's query is a credential, and the client's messages can quote it.
    let text = error.to_string();
    let words = text
        .split_whitespace()
        .map(|word| word.split_once('?').filter(|(url, _)| url.contains("://")).map_or(word, |(url, _)| url));
    io::Error::new(kind, words.collect::<Vec<_>>().join(" "))
}

/// Credentials and endpoints come from each vendor's usual environment variables.
fn connect(url: &str) -> object_store::Result<Store> {
    Ok(match url.split_once(':').map_or("", |(scheme, _)| scheme) {
        "s3" | "s3a" => Arc::new(AmazonS3Builder::from_env().with_url(url).build()?),
        "gs" => Arc::new(GoogleCloudStorageBuilder::from_env().with_url(url).build()?),
        _ => Arc::new(MicrosoftAzureBuilder::from_env().with_url(url).build()?),
    })
}

fn status_of(meta: ObjectMeta) -> Status {
    let modified = meta.last_modified.into();
    Status { length: meta.size, created: modified, modified, tag: meta.e_tag }
}

impl Object {
    pub(crate) fn parse(scheme: &str, rest: &str) -> io::Result<Self> {
        let scheme = scheme.to_ascii_lowercase();
        if !["s3", "s3a", "gs", "abfss", "abfs", "az"].contains(&scheme.as_str()) {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "a URL must start with s3://, abfss:// or gs://"));
        }
        let (host, key) = rest.split_once('/').unwrap_or((rest, ""));
        let object = Object {
            store: format!("{scheme}://{host}").into(),
            key: key.split('/').filter(|name| !["", "."].contains(name)).collect::<Vec<_>>().join("/"),
        };
        object.store().map(|_| object)
    }

    fn store(&self) -> io::Result<(Store, Key)> {
        static STORES: Mutex<BTreeMap<Arc<str>, Store>> = Mutex::new(BTreeMap::new());
        let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
        if !stores.contains_key(&self.store) {
            stores.insert(self.store.clone(), connect(&self.store).map_err(io_error)?);
        }
        Ok((stores[&self.store].clone(), Key::parse(&self.key).map_err(io::Error::other)?))
    }

    fn start<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        request: impl FnOnce(Store, Key) -> F,
    ) -> io::Result<Pending<T>> {
        static THREADS: LazyLock<io::Result<tokio::runtime::Runtime>> =
            LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());
        let threads = THREADS.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        let ((store, key), (answer, pending)) = (self.store()?, sync_channel(1));
        let request = request(store, key);
        threads.spawn(async move { answer.send(request.await.map_err(io_error)).ok() });
        Ok(Pending(pending))
    }

    pub(crate) fn status(&self) -> io::Result<Status> {
        if self.key.is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.start(|store, key| async move { store.head(&key).await.map(status_of) })?.wait()
    }

    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        self.start(|store, key| async move { Ok(store.get(&key).await?.bytes().await?.into()) })?.wait()
    }

    /// Fails if the object no longer has this tag.
    pub(crate) fn fetch(&self, range: Range<u64>, tag: Option<String>) -> io::Result<Pending<Bytes>> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(tag);
        self.start(|store, key| async move { store.get_opts(&key, options).await?.bytes().await })
    }

    pub(crate) fn list(&self) -> io::Result<Vec<Entry>> {
        let own = Key::parse(&self.key).map_err(io::Error::other)?;
        let listing = self.start(|store, key| async move { store.list_with_delimiter(Some(&key)).await })?.wait()?;
        let entry = |key: &Key, kind| Some(Entry { name: key.filename()?.into(), kind });
        let folders = listing.common_prefixes.iter().filter_map(|key| entry(key, EntryKind::Folder));
        // Some tools mark a folder with an empty object of its name.
        let files = listing.objects.into_iter().filter(|meta| meta.location != own);
        Ok(folders
            .chain(files.filter_map(|meta| entry(&meta.location.clone(), EntryKind::File(Some(status_of(meta))))))
            .collect())
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        self.start(|store, key| async move { store.delete(&key).await })?.wait()
    }

    /// Removes everything under a folder that was last written before a time.
    pub fn remove_older(&self, time: std::time::SystemTime) -> io::Result<()> {
        let request = |store: Store, key: Key| async move {
            let is_old =
                move |meta: &ObjectMeta| std::future::ready(std::time::SystemTime::from(meta.last_modified) < time);
            let old = store.list(Some(&key)).try_filter(is_old).map_ok(|meta| meta.location).boxed();
            store.delete_stream(old).try_for_each(|_| std::future::ready(Ok(()))).await
        };
        self.start(request)?.wait()
    }

    /// Makes the object unless it exists. Of several that try at once, one succeeds.
    pub fn put_new(&self, bytes: Vec<u8>) -> io::Result<()> {
        self.start(
            |store, key| async move { store.put_opts(&key, bytes.into(), PutMode::Create.into()).await.map(drop) },
        )?
        .wait()
    }

    pub fn put(&self, bytes: Vec<u8>) -> io::Result<()> {
        self.start(|store, key| async move { store.put(&key, bytes.into()).await.map(drop) })?.wait()
    }

    /// Makes the object a copy of a local file. It appears whole or not at all.
    pub fn upload(&self, file: &Path) -> io::Result<()> {
        let mut file = std::fs::File::open(file)?;
        let length = file.metadata()?.len();
        let mut next_part = move |_| {
            let mut part = Vec::new();
            (&mut file).take(PART_BYTES).read_to_end(&mut part).map(|_| part.into())
        };
        if length <= PART_BYTES { self.put(Bytes::into(next_part(0)?)) } else { self.put_parts(length, next_part) }
    }

    /// `read` gives the next bytes from an offset.
    fn put_parts(&self, length: u64, mut read: impl FnMut(u64) -> io::Result<Bytes>) -> io::Result<()> {
        let part_bytes = PART_BYTES.max(length.div_ceil(MOST_PARTS)) as usize;
        let (parts, mut received) = tokio::sync::mpsc::channel::<Bytes>(1);
        let upload = self.start(|store, key| async move {
            let (mut upload, mut sent) =
                (WriteMultipart::new_with_chunk_size(store.put_multipart(&key).await?, part_bytes), 0);
            while let Some(part) = received.recv().await {
                upload.wait_for_capacity(3).await?;
                sent += part.len() as u64;
                upload.put(part);
            }
            if sent == length { upload.finish().await.map(drop) } else { upload.abort().await }
        })?;
        let mut offset = 0;
        while offset < length {
            let part = read(offset)
                .and_then(|part| if part.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(part) })?;
            offset += part.len() as u64;
            if futures::executor::block_on(parts.send(part)).is_err() {
                break;
            }
        }
        drop(parts);
        upload.wait()
    }

    /// Replaces `target`, which is in the same store, with a copy of this object.
    pub fn copy_to(&self, target: &Object) -> io::Result<()> {
        /// S3 copies no more than 5 GiB in one request.
        const LARGEST_COPY: u64 = 4 << 30;
        let (status, (_, to)) = (self.status()?, target.store()?);
        if status.length <= LARGEST_COPY {
            return self.start(|store, key| async move { store.copy(&key, &to).await })?.wait();
        }
        target
            .put_parts(status.length, |offset| self.fetch(offset..status.length.min(offset + PART_BYTES), None)?.wait())
    }
}
