//! Time-aligned label files.

use std::path::{Path, PathBuf};

use phonara_core::{Error, Result, Span};

use crate::{Reader, text};

/// A labelled stretch of a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Where it lies.
    pub span: Span,
    /// What it is.
    pub label: String,
}

/// One layer of labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Tier {
    /// Its name.
    pub name: String,
    /// Its segments, in the order of the file.
    pub segments: Vec<Segment>,
}

/// The file beside `path` that differs from it only in having one of these extensions.
pub(crate) fn sibling(path: &Path, extensions: &[&str]) -> Option<PathBuf> {
    let spellings =
        extensions.iter().flat_map(|extension| [extension.to_string(), extension.to_uppercase()]);
    // Converted copies are often named like `SI1027.WAV.wav`.
    let inner = Some(path.with_extension(""))
        .filter(|stem| text::has_extension(stem, &crate::corpus::AUDIO_EXTENSIONS));
    let stems = [Some(path), inner.as_deref()];
    spellings
        .flat_map(|extension| {
            stems.into_iter().flatten().map(move |stem| stem.with_extension(&extension))
        })
        .find(|candidate| candidate.is_file())
}

impl Reader {
    /// Whether `path` is named like a label file.
    pub fn is_label_file(path: &Path) -> bool {
        text::has_extension(path, &["phn"])
    }

    /// Reads a TIMIT-style `.phn` file, whose times are samples at `sample_rate`.
    ///
    /// # Errors
    /// If a line is not a first sample, an end sample and a label.
    pub fn labels(&self, path: impl AsRef<Path>, sample_rate: u32) -> Result<Vec<Tier>> {
        let segment = |(number, line): (usize, &str)| {
            phn_segment(line, sample_rate.into()).ok_or_else(|| {
                Error::data(format!("line {number}: \"{line}\" is not a first sample, a later end sample and a label"))
            })
        };
        let segments =
            self.parse_text(path.as_ref(), |text| text::lines(text).map(segment).collect())?;
        Ok(vec![Tier { name: "phones".into(), segments }])
    }
}

fn phn_segment(line: &str, rate: f64) -> Option<Segment> {
    let (start, rest) = line.split_once(char::is_whitespace)?;
    let (end, label) = rest.trim_start().split_once(char::is_whitespace)?;
    let (start, end): (u64, u64) = (start.parse().ok()?, end.parse().ok()?);
    (start <= end).then(|| Segment {
        span: Span::new(start as f64 / rate, end as f64 / rate),
        label: text::name(label),
    })
}
