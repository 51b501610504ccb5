//! Lists of recordings: manifests and folders.

use std::path::{Path, PathBuf};

use phonara_core::{Error, Result, Span};

use crate::sheet::Sheet;
use crate::{LabelMap, Reader, TimitPart, text, timit};

/// What makes a file in a folder a recording. Its format is then recognised by content.
pub(crate) const AUDIO_EXTENSIONS: [&str; 14] = [
    "wav", "flac", "ogg", "oga", "opus", "mp3", "m4a", "mp4", "webm", "aif", "aiff", "aifc", "caf",
    "sph",
];
const MANIFEST_EXTENSIONS: [&str; 3] = ["csv", "tsv", "txt"];
/// Deeper nesting means a cycle of links.
const MAX_DEPTH: usize = 16;

/// One recording, or one stretch of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The audio file.
    pub path: PathBuf,
    /// Its class.
    pub label: Option<String>,
    /// Who speaks.
    pub speaker: Option<String>,
    /// The stretch to use. Its end is infinite if only a start was given.
    pub span: Option<Span>,
    /// The speaker's age, if the manifest has a number for it.
    pub age: Option<f64>,
    /// The speaker's sex, as the manifest writes it.
    pub sex: Option<String>,
}

impl Entry {
    fn whole(path: PathBuf) -> Self {
        Self { path, label: None, speaker: None, span: None, age: None, sex: None }
    }
}

/// Recordings, with what is known about them. No audio is decoded yet.
#[derive(Clone, Debug)]
pub struct Corpus {
    /// The recordings.
    pub entries: Vec<Entry>,
    pub(crate) reader: Reader,
    pub(crate) is_folder: bool,
}

impl Reader {
    /// Whether `path` is a folder or is named like a manifest.
    pub fn is_corpus(path: &Path) -> bool {
        path.is_dir() || text::has_extension(path, &MANIFEST_EXTENSIONS)
    }

    /// Lists the recordings of a CSV manifest, a folder or a single audio file.
    ///
    /// In a folder, a recording's label is the first sub-folder on its path. Its speaker is the
    /// folder that holds it, unless that is the label's folder too.
    ///
    /// # Errors
    /// If the manifest is malformed or there are no recordings.
    pub fn corpus(&self, path: impl AsRef<Path>) -> Result<Corpus> {
        let path = path.as_ref();
        let mut entries = if path.is_dir() {
            from_folder(path).map_err(|error| error.in_file(path))?
        } else if Self::is_corpus(path) {
            self.parse_text(path, |text| {
                from_manifest(text, path.parent().unwrap_or(Path::new("")))
            })?
        } else {
            vec![Entry::whole(path.to_owned())]
        };
        let mut reader = self.clone();
        let is_timit = timit::recognizes(&entries);
        if is_timit {
            reader.label_map.get_or_insert_with(LabelMap::timit);
        }
        if is_timit && path.is_dir() {
            entries =
                timit::select(entries, self.timit_part).map_err(|error| error.in_file(path))?;
        } else if self.timit_part == TimitPart::Core {
            return Err(Error::data("only a TIMIT folder has a core test set").in_file(path));
        }
        Ok(Corpus { entries, reader, is_folder: path.is_dir() })
    }
}

fn from_manifest(text: &str, folder: &Path) -> Result<Vec<Entry>> {
    let sheet = Sheet::parse(text, "a \"path\" column", |cell| cell == "path")?;
    let path_column =
        sheet.column("path")?.ok_or_else(|| Error::data("there is no \"path\" column"))?;
    let (labels, speakers) = (sheet.names("label")?, sheet.names("speaker")?);
    let (start, end) = (sheet.column("start")?, sheet.column("end")?);
    let mark = sheet.decimal_mark(&[start, end].into_iter().flatten().collect::<Vec<_>>());
    let (age, sex) = (sheet.column("age")?, sheet.column("sex")?);
    let age_mark = sheet.decimal_mark(age.as_slice());
    let entry = |row: usize| {
        let time = |column: Option<usize>| {
            column
                .filter(|&c| !sheet.cell(row, c).is_empty())
                .map(|c| sheet.number(row, c, mark))
                .transpose()
        };
        let span = match (time(start)?, time(end)?) {
            (None, None) => None,
            (start, end) => Some(Span::new(start.unwrap_or(0.0), end.unwrap_or(f64::INFINITY))),
        };
        if let Some(Span { start, end }) =
            span.filter(|span| span.start < 0.0 || span.end <= span.start)
        {
            return Err(Error::data(format!(
                "line {}: {start} to {end} s is not a stretch of a recording",
                sheet.line(row)
            )));
        }
        let path = match sheet.cell(row, path_column) {
            "" => return Err(sheet.error(row, path_column, "the cell is empty")),
            cell => folder.join(cell.replace('\\', "/")),
        };
        let pick = |names: &Option<Vec<String>>| names.as_ref().map(|names| names[row].clone());
        let age = age.and_then(|column| sheet.number(row, column, age_mark).ok());
        let sex =
            sex.map(|column| text::name(sheet.cell(row, column))).filter(|sex| !sex.is_empty());
        Ok(Entry { path, label: pick(&labels), speaker: pick(&speakers), span, age, sex })
    };
    (0..sheet.len()).map(entry).collect()
}

fn from_folder(root: &Path) -> Result<Vec<Entry>> {
    let mut paths = Vec::new();
    collect_recordings(root, 0, &mut paths)?;
    if paths.is_empty() {
        return Err(Error::data("the folder holds no audio files"));
    }
    paths.sort();
    let entry = |path: PathBuf| {
        let within = path.parent().and_then(|folder| folder.strip_prefix(root).ok());
        let folders: Vec<String> =
            within.into_iter().flatten().map(|part| text::name(&part.to_string_lossy())).collect();
        let speaker = (folders.len() > 1).then(|| folders.join("/"));
        Entry { label: folders.into_iter().next(), speaker, ..Entry::whole(path) }
    };
    Ok(paths.into_iter().map(entry).collect())
}

fn collect_recordings(folder: &Path, depth: usize, paths: &mut Vec<PathBuf>) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::data(format!(
            "folders are nested more than {MAX_DEPTH} deep; do links form a cycle?"
        )));
    }
    for item in std::fs::read_dir(folder)? {
        let item = item?;
        let (path, name) = (item.path(), item.file_name());
        if name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX" {
            continue;
        }
        if path.is_dir() {
            collect_recordings(&path, depth + 1, paths)?;
        } else if text::has_extension(&path, &AUDIO_EXTENSIONS) {
            paths.push(path);
        }
    }
    Ok(())
}
