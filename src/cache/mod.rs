//! Keeps results under a hash of all that they were made from, within a run and for the next one.
//!
//! The cache can only save time. A file that is missing, damaged or from another build counts as empty. A failure to
//! write is ignored, and of two processes the last to finish wins.

use std::hash::Hash;
use std::io::{self, Write};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{OnceLock, PoisonError, RwLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::model::{HashMap, Key, key_of};
use crate::repo::{append, read_if_present, replace_cache_file};

/// New entries are added at the file's end while they are few, and at most so many times. Then it is written anew.
const MAX_ADDED_BYTES: usize = 100_000;
const MAX_ADDITIONS: usize = 100;

const EXTENSION: &str = "sqldag-cache";

#[derive(Default)]
pub struct Cache {
    /// The file, and what tells this build of the program from others.
    home: Option<(PathBuf, u64)>,
    stored: OnceLock<Stored>,
    new: RwLock<HashMap<Key, Box<[u8]>>>,
    is_closed: bool,
}

/// The file is a row of batches: a checksum, a length, and for each entry its key, its length and its bytes.
#[derive(Default)]
struct Stored {
    bytes: Vec<u8>,
    /// Where each entry lies in the file, and whether this run has used it.
    entries: HashMap<Key, (Range<usize>, AtomicBool)>,
    /// The number of batches, or `None` if the file is missing or has a batch that cannot be read.
    batches: Option<usize>,
    /// The length of the first batch, which is the file as it was last written whole.
    first_batch: usize,
}

impl Cache {
    pub fn in_folder(folder: &Path, project: &Path, build: impl Hash) -> Self {
        Self {
            home: Some((folder.join(format!("{:032x}.{EXTENSION}", key_of(project))), key_of(build) as u64)),
            ..Self::default()
        }
    }

    /// Reads the file now, which is otherwise done when it is first needed.
    pub fn open(&self) {
        self.stored();
    }

    fn stored(&self) -> &Stored {
        self.stored
            .get_or_init(|| self.home.as_ref().and_then(|(path, build)| Stored::read(path, *build)).unwrap_or_default())
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let stored = self.stored();
        if let Some(bytes) = self.new.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return postcard::from_bytes(bytes).ok();
        }
        let (range, is_used) = stored.entries.get(&key)?;
        is_used.store(true, Relaxed);
        postcard::from_bytes(&stored.bytes[range.clone()]).ok()
    }

    /// Returns whether the cache may hold anything.
    pub fn is_in_use(&self) -> bool {
        self.home.is_some()
    }

    /// Returns whether what is put into the cache is kept.
    pub fn is_kept(&self) -> bool {
        self.home.is_some() && !self.is_closed
    }

    /// Saves the cache, which then takes nothing more. A process that runs for days would otherwise grow with every
    /// edit.
    pub fn close(&mut self) {
        if !self.is_closed {
            self.save();
        }
        self.is_closed = true;
    }

    pub fn put(&self, key: Key, value: &impl Serialize) {
        if !self.is_kept() {
            return;
        }
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.new.write().unwrap_or_else(PoisonError::into_inner).insert(key, bytes.as_slice().into());
        }
    }

    /// Stores a value whose key is a hash of the value itself. An entry that is there already only counts as used.
    pub fn put_if_missing(&self, key: Key, value: &impl Serialize) {
        if !self.is_kept() {
            return;
        }
        if let Some((_, is_used)) = self.stored().entries.get(&key) {
            is_used.store(true, Relaxed);
        } else if !self.new.read().unwrap_or_else(PoisonError::into_inner).contains_key(&key) {
            self.put(key, value);
        }
    }

    /// Writes the cache's file. Entries that this run did not use are kept for another branch or command, until they
    /// outweigh the rest.
    pub fn save(&self) {
        let new = self.new.read().unwrap_or_else(PoisonError::into_inner);
        let new_bytes: usize = new.values().map(|bytes| bytes.len()).sum();
        let Some((path, build)) = self.home.as_ref().filter(|_| !new.is_empty()) else { return };
        let stored = self.stored();
        let added = new.iter().map(|(key, bytes)| (key, &bytes[..]));
        let growth = stored.bytes.len() - stored.first_batch + new_bytes;
        let is_small = new_bytes < MAX_ADDED_BYTES || growth < stored.first_batch / 3;
        if is_small && stored.batches.is_some_and(|batches| batches <= MAX_ADDITIONS) {
            // One call adds the whole batch, so that the batches of two processes do not mix.
            let mut batch = Vec::new();
            _ = write_batch(added, *build, &mut batch).and_then(|()| append(path, &batch));
            return;
        }
        let unused_bytes: usize =
            stored.entries.values().filter(|(_, is_used)| !is_used.load(Relaxed)).map(|(range, _)| range.len()).sum();
        let keeps_unused = 2 * unused_bytes < stored.bytes.len() + new_bytes;
        let old = stored
            .entries
            .iter()
            .filter(|(key, (_, is_used))| (keeps_unused || is_used.load(Relaxed)) && !new.contains_key(key))
            .map(|(key, (range, _))| (key, &stored.bytes[range.clone()]));
        _ = replace_cache_file(path, |file| write_batch(old.chain(added), *build, file));
    }
}

fn write_batch<'a>(
    entries: impl Iterator<Item = (&'a Key, &'a [u8])>,
    build: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let with_head = |(key, bytes): (&Key, &'a [u8])| (key.to_le_bytes(), (bytes.len() as u64).to_le_bytes(), bytes);
    let entries: Vec<_> = entries.map(with_head).collect();
    let parts = || entries.iter().flat_map(|(key, length, bytes)| [&key[..], length, bytes]);
    let mut checksum = Xxh3::with_seed(build);
    for part in parts() {
        checksum.update(part);
    }
    out.write_all(&checksum.digest().to_le_bytes())?;
    out.write_all(&(parts().map(<[u8]>::len).sum::<usize>() as u64).to_le_bytes())?;
    for part in parts() {
        out.write_all(part)?;
    }
    Ok(())
}

/// Takes a length and so many bytes off the front.
fn take_counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
    rest.split_off(..length as usize)
}

impl Stored {
    fn read(path: &Path, build: u64) -> Option<Self> {
        let bytes = read_if_present(path).ok()??;
        let mut entries = HashMap::default();
        let first_batch = bytes.get(8..).and_then(|mut rest| take_counted(&mut rest)).map_or(0, <[u8]>::len);
        let mut read_batches = |mut rest: &[u8]| {
            let mut batches = 0;
            while !rest.is_empty() {
                let checksum = rest.split_off(..8)?;
                let mut batch = take_counted(&mut rest)?;
                if *checksum != xxh3_64_with_seed(batch, build).to_le_bytes() {
                    return None;
                }
                while let Some(key) = batch.split_off(..16) {
                    let value = take_counted(&mut batch)?;
                    let start = value.as_ptr() as usize - bytes.as_ptr() as usize;
                    entries.insert(
                        Key::from_le_bytes(*key.first_chunk()?),
                        (start..start + value.len(), AtomicBool::new(false)),
                    );
                }
                batches += 1;
            }
            Some(batches)
        };
        Some(Self { batches: read_batches(&bytes), bytes, entries, first_batch })
    }
}

/// A part of a cached value that is decoded only once something looks at it.
#[derive(Debug)]
pub struct Lazy<T> {
    bytes: Box<[u8]>,
    value: OnceLock<T>,
}

impl<T: Default> Default for Lazy<T> {
    fn default() -> Self {
        T::default().into()
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self { bytes: Box::default(), value: value.into() }
    }
}

impl<T: Serialize> Lazy<T> {
    /// Keeps only the value's bytes, which take far less memory.
    pub fn pack(&mut self) {
        if let Some(bytes) = self.value.get().and_then(|value| postcard::to_stdvec(value).ok()) {
            *self = Self { bytes: bytes.as_slice().into(), value: OnceLock::new() };
        }
    }

    /// Returns whether anything has looked at the value since it was packed.
    pub fn is_unpacked(&self) -> bool {
        self.value.get().is_some()
    }
}

impl<T: DeserializeOwned> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| {
            postcard::from_bytes(&self.bytes).expect("this build wrote the bytes, and their checksum holds")
        })
    }
}

impl<T: Serialize> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value.get() {
            Some(value) => serializer.serialize_bytes(&postcard::to_stdvec(value).map_err(serde::ser::Error::custom)?),
            None => serializer.serialize_bytes(&self.bytes),
        }
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { bytes: <&[u8]>::deserialize(deserializer)?.into(), value: OnceLock::new() })
    }
}
