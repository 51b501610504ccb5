//! Recordings in nested folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use phonara_core::{Error, Result};

use super::{AUDIO_EXTENSIONS, Entry};
use crate::text;

pub(super) fn entries(root: &Path) -> Result<Vec<Entry>> {
    let paths = files_within(root, &AUDIO_EXTENSIONS)?;
    if paths.is_empty() {
        return Err(Error::data("the folder holds no audio files"));
    }
    let entry = |path: PathBuf| {
        let within = path.parent().and_then(|folder| folder.strip_prefix(root).ok());
        let folders: Vec<String> =
            within.into_iter().flatten().map(|part| text::name(&part.to_string_lossy())).collect();
        let speaker = (folders.len() > 1).then(|| folders.join("/"));
        Entry { label: folders.into_iter().next(), speaker, ..Entry::whole(path) }
    };
    Ok(paths.into_iter().map(entry).collect())
}

/// The files at any depth that have one of these extensions and are not hidden, sorted.
pub(crate) fn files_within(root: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let (mut folders, mut seen, mut files) = (vec![root.to_owned()], HashSet::new(), Vec::new());
    while let Some(folder) = folders.pop() {
        let mut list = || {
            if !seen.insert(folder.canonicalize()?) {
                return Err(Error::data(
                    "links lead to this folder more than once, so its files would count twice",
                ));
            }
            for item in std::fs::read_dir(&folder)? {
                let item = item?;
                let (path, name) = (item.path(), item.file_name());
                if name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX" {
                    continue;
                }
                if path.is_dir() {
                    folders.push(path);
                } else if text::has_extension(&path, extensions) {
                    files.push(path);
                }
            }
            Ok(())
        };
        list().map_err(|error| error.in_file(&folder))?;
    }
    files.sort();
    Ok(files)
}
