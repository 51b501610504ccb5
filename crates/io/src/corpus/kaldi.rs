//! Kaldi data directories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use phonara_core::{Error, Result, Span};

use super::Entry;
use crate::{Reader, text};

pub(super) const RECORDINGS: &str = "wav.scp";

/// What `parse` makes of the rest of each line, by the line's first word. `None` if there is no file.
fn keyed<T>(
    reader: &Reader,
    path: &Path,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<BTreeMap<String, T>>> {
    let read = |text: &str| {
        let mut values = BTreeMap::new();
        for (number, line) in text::lines(text) {
            let fault = |problem: &str| Error::data(format!("line {number}: {problem}"));
            let (key, rest) = line
                .split_once(char::is_whitespace)
                .ok_or_else(|| fault("there is only one field"))?;
            if values
                .insert(
                    text::name(key),
                    parse(rest.trim_start()).map_err(|problem| fault(&problem))?,
                )
                .is_some()
            {
                return Err(fault(&format!("\"{key}\" is listed twice")));
            }
        }
        if values.is_empty() { Err(Error::data("the file is empty")) } else { Ok(values) }
    };
    path.exists().then(|| reader.parse_text(path, read)).transpose()
}

/// Kaldi's paths start from the recipe's folder, which lies somewhere above the data directory or
/// is the working directory.
fn audio_path(entry: &str, folder: &Path) -> Result<PathBuf, String> {
    if entry.ends_with('|') {
        return Err(format!(
            "\"{}\" is a command, and phonara never runs commands; list the audio file itself",
            text::excerpt(entry)
        ));
    }
    if entry.rsplit_once(':').is_some_and(|(_, offset)| offset.parse::<u64>().is_ok()) {
        return Err(format!(
            "\"{}\" lies within a Kaldi archive; list audio files instead",
            text::excerpt(entry)
        ));
    }
    let (path, absolute) =
        (PathBuf::from(entry.replace('\\', "/")), folder.canonicalize().unwrap_or_default());
    let starts = [folder].into_iter().chain(absolute.ancestors());
    Ok(starts.map(|start| start.join(&path)).find(|candidate| candidate.is_file()).unwrap_or(path))
}

/// A recording and a stretch of it. An end of −1 is the end of the recording.
fn stretch(fields: &str) -> Result<(String, Option<Span>), String> {
    let parse = || {
        let [recording, start, end] = fields.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (start, end): (f64, f64) = (start.parse().ok()?, end.parse().ok()?);
        let end = if end == -1.0 { f64::INFINITY } else { end };
        (0.0 <= start && start < end).then(|| (text::name(recording), Some(Span::new(start, end))))
    };
    parse().ok_or_else(|| {
        format!("\"{}\" is not a recording, a start and a later end", text::excerpt(fields))
    })
}

pub(super) fn entries(reader: &Reader, folder: &Path) -> Result<Vec<Entry>> {
    let recordings = keyed(reader, &folder.join(RECORDINGS), |entry| audio_path(entry, folder))?
        .unwrap_or_default();
    let whole = || recordings.keys().map(|name| (name.clone(), (name.clone(), None))).collect();
    let utterances = keyed(reader, &folder.join("segments"), stretch)?.unwrap_or_else(whole);
    let names = |file| keyed(reader, &folder.join(file), |name| Ok(text::name(name)));
    let (speakers, labels) = (names("utt2spk")?, names("utt2label")?);
    let entry = |(utterance, (recording, span)): (String, (String, Option<Span>))| {
        let missing = |name: &str, file| {
            Error::data(format!("\"{name}\" is not listed")).in_file(folder.join(file))
        };
        let look_up = |names: &Option<BTreeMap<String, String>>, file| {
            names
                .as_ref()
                .map(|names| {
                    names.get(&utterance).cloned().ok_or_else(|| missing(&utterance, file))
                })
                .transpose()
        };
        let path =
            recordings.get(&recording).ok_or_else(|| missing(&recording, RECORDINGS))?.clone();
        let (speaker, label) = (look_up(&speakers, "utt2spk")?, look_up(&labels, "utt2label")?);
        let names = vec![(utterance, span.map_or(0.0, |span| span.start)), (recording, 0.0)];
        Ok(Entry { speaker, label, span, names, ..Entry::whole(path) })
    };
    utterances.into_iter().map(entry).collect()
}
