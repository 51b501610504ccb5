//! Writing that never leaves half a file.

use std::fs::{self, File};
use std::path::Path;

use crate::Result;

/// Fills a temporary file beside `path` through `write`, syncs it, and renames it to `path`.
///
/// Whatever fails or is interrupted, an earlier file stays as it was. Its permissions carry over,
/// a symbolic link is followed, and a device or pipe is written directly.
///
/// # Errors
/// Those of `write` and of the file system, with the path.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let attempt = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return write(&mut File::create(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(Path::new("."));
        // Opening the file ourselves gives it the usual permissions rather than private ones.
        let mut temporary = tempfile::Builder::new()
            .prefix(".phonara-")
            .make_in(folder, |p| File::create_new(p))?;
        if let Some(metadata) = existing {
            temporary.as_file().set_permissions(metadata.permissions())?;
        }
        write(temporary.as_file_mut())?;
        temporary.as_file().sync_all()?;
        temporary.persist(&target).map_err(|failure| failure.error)?;
        Ok(())
    };
    attempt().map_err(|error: crate::Error| error.in_file(path))
}

/// Runs `work` while no other caller of this function, in any process, works on the same file.
///
/// Loading, changing and saving a model within it loses no change made at the same time.
///
/// # Errors
/// Those of `work`, and if the file is missing or cannot be locked.
pub fn exclusively<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // Saving replaces the file, so the lock must be on something that stays.
    let lock = || {
        let target = fs::canonicalize(path)?;
        let anchor = match target.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?,
            _ => File::create(target.with_added_extension("lock"))?,
        };
        anchor.lock().map(|()| anchor)
    };
    let _held = lock().map_err(|error| crate::Error::from(error).in_file(path))?;
    work()
}
