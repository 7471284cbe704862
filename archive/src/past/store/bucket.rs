//! A bucket of S3, or of a store that speaks like it. Every call waits, for a bounded time.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig};
use object_store::{MultipartId, PutPayload};
use parking_lot::Mutex;
use tokio::runtime::Handle;

/// A larger file is uploaded in parts, so that it is never in memory.
const PART_BYTES: u64 = 5 << 20;
/// For one request with its few retries. Whoever called decides when to try again.
const PATIENCE: Duration = Duration::from_secs(30);
/// A request gets more time for its bytes, as if the link had 64 kbit/s.
const SLOWEST_BYTES_PER_SECOND: u64 = 8000;
/// A store that refuses every abort must not make the list of them grow.
const MOST_ABANDONED: usize = 16;
const SECRETS: [&str; 3] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

pub struct Bucket {
    store: AmazonS3,
    path: String,
    /// It tells one endpoint, bucket and path from another.
    pub fingerprint: u32,
    runtime: Handle,
    /// The uploads in parts that have failed, and that the store still keeps.
    abandoned: Mutex<Vec<(Path, MultipartId)>>,
}

/// Stores repeat keys and tokens in their refusals, so of a body only the code and the message are kept.
fn without_secrets(text: &str, secrets: impl Iterator<Item = String>) -> String {
    const MOST_LETTERS: usize = 400;
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0);
    let head = text.split('<').next().unwrap_or_default().trim();
    let kept = [Some(head), inside("Code"), inside("Message")]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    let hidden = secrets
        .filter(|secret| !secret.is_empty())
        .fold(kept, |text, secret| text.replace(&secret, "(hidden)"));
    hidden
        .chars()
        .filter(|letter| !letter.is_control())
        .take(MOST_LETTERS)
        .collect()
}

fn plain(error: object_store::Error) -> io::Error {
    let mut text = error.to_string();
    let is_missing =
        matches!(error, object_store::Error::NotFound { .. }) && !text.contains("NoSuchBucket");
    // The first cause is the one that says "connection refused".
    let first =
        std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last();
    if let Some(first) = first
        .map(ToString::to_string)
        .filter(|first| !text.contains(first))
    {
        text = format!("{first}: {text}");
    }
    let secrets = SECRETS
        .into_iter()
        .filter_map(|name| std::env::var(name).ok());
    io::Error::new(
        if is_missing {
            ErrorKind::NotFound
        } else {
            ErrorKind::Other
        },
        without_secrets(&text, secrets),
    )
}

/// The library would panic on what cannot be a header or a URL, or put it into a message.
fn check_environment(endpoint: Option<&str>) -> io::Result<()> {
    let is_printable = |text: &str| text.bytes().all(|letter| letter.is_ascii_graphic());
    for name in SECRETS
        .into_iter()
        .chain(["AWS_REGION", "AWS_DEFAULT_REGION"])
    {
        if std::env::var(name).is_ok_and(|value| !is_printable(&value)) {
            return Err(io::Error::other(format!(
                "${name} has a space or a control character"
            )));
        }
    }
    let is_url = |url: &str| {
        let host = url
            .strip_prefix("https://")
            .or(url.strip_prefix("http://"))
            .unwrap_or_default();
        !host.is_empty()
            && host
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || ".-_:/[]".contains(letter))
    };
    if endpoint.is_none_or(is_url) {
        Ok(())
    } else {
        Err(io::Error::other(
            "$AWS_ENDPOINT_URL must be like https://HOST:PORT",
        ))
    }
}

/// A runtime on a thread of its own, since callers may be inside another.
fn start_runtime() -> io::Result<Handle> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("bucket".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}

fn next_part(file: &File) -> io::Result<PutPayload> {
    let mut part = Vec::new();
    file.take(PART_BYTES).read_to_end(&mut part)?;
    Ok(part.into())
}

impl Bucket {
    pub fn open(name: &str, path: &str) -> io::Result<Bucket> {
        let builder = AmazonS3Builder::from_env().with_bucket_name(name);
        let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
            .iter()
            .find_map(|key| builder.get_config_value(key));
        check_environment(endpoint.as_deref())?;
        let is_plain_http = endpoint
            .as_ref()
            .is_some_and(|url| url.starts_with("http://"));
        let store = builder
            .with_config(
                AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp),
                is_plain_http.to_string(),
            )
            // `wait_for` has the limit, which depends on the size.
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "1day")
            .with_retry(RetryConfig {
                max_retries: 2,
                retry_timeout: PATIENCE / 3,
                ..RetryConfig::default()
            })
            .with_disable_bulk_delete(true)
            .build();
        Ok(Bucket {
            store: store.map_err(plain)?,
            path: path.into(),
            fingerprint: crc32fast::hash(
                format!("{}/{name}/{path}", endpoint.unwrap_or_default()).as_bytes(),
            ),
            runtime: start_runtime()?,
            abandoned: Mutex::default(),
        })
    }

    fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<T> {
        self.wait_for(0, work)
    }

    /// Waits for a request that moves so many bytes.
    fn wait_for<T: Send + 'static>(
        &self,
        bytes: u64,
        work: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<T> {
        let patience = PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
        let (sender, outcome) = mpsc::channel();
        self.runtime.spawn(async move {
            sender
                .send(tokio::time::timeout(patience, work).await)
                .is_ok()
        });
        match outcome.recv() {
            Ok(Ok(outcome)) => outcome.map_err(plain),
            Ok(Err(_)) => Err(io::Error::other(format!(
                "the object store did not answer in {} s",
                patience.as_secs()
            ))),
            Err(_) => Err(io::Error::other("the request could not be made")),
        }
    }

    fn at(&self, path: &str) -> (AmazonS3, Path) {
        (
            self.store.clone(),
            Path::from(format!("{}/{path}", self.path)),
        )
    }

    /// The names and sizes of the objects in a folder.
    pub fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let (store, folder) = self.at(folder);
        let objects: Vec<_> = self.wait(store.list(Some(&folder)).try_collect())?;
        Ok(objects
            .into_iter()
            .filter_map(|object| Some((object.location.filename()?.into(), object.size)))
            .collect())
    }

    /// The names of the folders in one.
    pub fn folders(&self, folder: &str) -> io::Result<Vec<String>> {
        let (store, folder) = self.at(folder);
        let listing = self.wait(async move { store.list_with_delimiter(Some(&folder)).await })?;
        Ok(listing
            .common_prefixes
            .iter()
            .filter_map(|path| path.filename().map(Into::into))
            .collect())
    }

    pub fn read(&self, path: &str, range: Range<u64>) -> io::Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let (store, path) = self.at(path);
        self.wait_for(range.end - range.start, async move {
            store.get_range(&path, range).await
        })
        .map(Vec::from)
    }

    pub fn write(&self, path: &str, file: File) -> io::Result<()> {
        self.abort_abandoned();
        let (store, path) = self.at(path);
        let size = file.metadata()?.len();
        if size <= PART_BYTES {
            let whole = next_part(&file)?;
            return self
                .wait_for(size, async move { store.put(&path, whole).await })
                .map(drop);
        }
        let upload = (
            path.clone(),
            self.wait(async move { store.create_multipart(&path).await })?,
        );
        self.write_parts(&upload, &file, size).inspect_err(|_| {
            self.abandoned.lock().push(upload);
            self.abort_abandoned();
        })
    }

    fn write_parts(&self, upload: &(Path, MultipartId), file: &File, size: u64) -> io::Result<()> {
        let mut parts = Vec::new();
        for number in 0..size.div_ceil(PART_BYTES) as usize {
            let part = next_part(file)?;
            let store = self.store.clone();
            let (path, id) = upload.clone();
            parts.push(self.wait_for(PART_BYTES, async move {
                store.put_part(&path, &id, number, part).await
            })?);
        }
        let store = self.store.clone();
        let (path, id) = upload.clone();
        self.wait_for(PART_BYTES, async move {
            store.complete_multipart(&path, &id, parts).await
        })
        .map(drop)
    }

    /// What has failed an upload often fails its abort too, so that is tried again before each later one.
    fn abort_abandoned(&self) {
        let mut uploads = std::mem::take(&mut *self.abandoned.lock());
        while let Some((path, id)) = uploads.last().cloned() {
            let store = self.store.clone();
            match self.wait(async move { store.abort_multipart(&path, &id).await }) {
                Err(error) if error.kind() != ErrorKind::NotFound => break,
                _ => _ = uploads.pop(),
            }
        }
        uploads.truncate(MOST_ABANDONED);
        self.abandoned.lock().append(&mut uploads);
    }

    pub fn remove(&self, path: &str) -> io::Result<()> {
        let (store, path) = self.at(path);
        self.wait(async move { store.delete(&path).await })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refusal_keeps_its_cause_and_loses_the_keys() {
        let body = "403 for KEY1: <Error><Code>SignatureDoesNotMatch</Code><Message>No.</Message><AWSAccessKeyId>ROLEKEY</AWSAccessKeyId>";
        let kept = super::without_secrets(body, ["KEY1".into(), String::new()].into_iter());
        assert_eq!(kept, "403 for (hidden): SignatureDoesNotMatch No.");
    }
}
