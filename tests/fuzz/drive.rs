//! What the fuzz targets share.

#[path = "../library/drivers.rs"]
pub mod drivers;

use std::path::Path;
use std::sync::LazyLock;

/// Runs a driver in a folder of this process's own.
pub fn drive(driver: fn(&Path, &[u8]), bytes: &[u8]) {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
        // libFuzzer's hook would abort on the decoders' panics that phonara turns into errors.
        drop(std::panic::take_hook());
        tempfile::tempdir().unwrap()
    });
    driver(FOLDER.path(), bytes);
}
