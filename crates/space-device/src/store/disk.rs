//! The disk cache of compiled kernels and tuning records. The cache is disposable: if anything goes
//! wrong with it, the kernel is compiled or tuned again.
//!
//! An entry's file name is a hash that covers the compiler's identity and the source. The file
//! holds a checksum of its name and its content, followed by the content. The first hexadecimal
//! digit of the name selects one of 16 subfolders, called *shelves*, so that enforcing the size
//! limit needs to examine only a few files.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use super::key::{Key, hash};
use super::lock::{Lock, PATIENCE};

/// The size limit of one shelf. The whole cache therefore holds at most 512 MiB.
const SHELF_BYTES: u64 = 32 << 20;
/// The prefix of a file that is still being written.
const PARTIAL: &str = "partial-";
/// The prefix of an entry's lock file.
const LOCK: &str = "lock-";

pub(super) struct DiskCache {
    folder: PathBuf,
    shelf_bytes: u64,
}

impl DiskCache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, shelf_bytes: SHELF_BYTES }
    }

    fn shelf(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("kernels-{:.1}", key.name()))
    }

    /// Returns the content of an entry, unless it is missing or damaged, or another user could have
    /// written it.
    pub(super) fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.shelf(key).join(key.name())).ok()?;
        let mut entry = Vec::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let metadata = file.metadata().ok()?;
            let user = rustix::process::geteuid().as_raw();
            if metadata.uid() != user || metadata.mode() & 0o022 != 0 {
                return None;
            }
        }
        file.read_to_end(&mut entry).ok()?;
        drop(file.set_modified(SystemTime::now()));
        let (checksum, image) = entry.split_first_chunk()?;
        (*checksum == hash(key.name(), image)).then(|| image.to_vec())
    }

    /// Stores an entry, and ignores any failure. The file is renamed into place, so a reader never
    /// sees part of an entry.
    pub(super) fn write(&self, key: &Key, image: &[u8]) {
        let attempt = || -> io::Result<()> {
            let shelf = self.make_shelf(key)?;
            let mut file = tempfile::Builder::new().prefix(PARTIAL).tempfile_in(&shelf)?;
            file.write_all(&hash(key.name(), image))?;
            file.write_all(image)?;
            file.persist(shelf.join(key.name()))?;
            self.trim(&shelf)
        };
        drop(attempt());
    }

    /// Waits while another process or thread is creating the entry. Returns the lock if the caller
    /// is now responsible for creating it.
    ///
    /// Returns `None` if another holder has finished or locking has failed. The entry may then
    /// exist or not, and nobody waits for the caller.
    pub(super) fn lock(&self, key: &Key) -> Option<Lock> {
        let path = self.make_shelf(key).ok()?.join(format!("{LOCK}{}", key.name()));
        Lock::acquire(&path, Instant::now() + PATIENCE).ok()?
    }

    fn make_shelf(&self, key: &Key) -> io::Result<PathBuf> {
        let shelf = self.shelf(key);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&shelf).map(|()| shelf)
    }

    /// Removes the least recently used files until the shelf is within its limit. This eventually
    /// also removes the files that a killed process has left behind.
    fn trim(&self, shelf: &Path) -> io::Result<()> {
        let describe = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let metadata = file.metadata().ok()?;
            let is_entry = Key::named(name.strip_prefix(LOCK).unwrap_or(&name)).is_some();
            let facts = (metadata.modified().ok()?, metadata.len(), file.path());
            (is_entry || name.starts_with(PARTIAL)).then_some(facts)
        };
        let mut files: Vec<_> = fs::read_dir(shelf)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            total += bytes;
            if total > self.shelf_bytes {
                drop(fs::remove_file(path));
            }
        }
        Ok(())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
