//! From bytes to text.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use phonara_core::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::Reader;

impl Reader {
    /// Reads a text file and parses it, naming the file in any error.
    pub(crate) fn parse_text<T>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let attempt = || {
            let encoding = match &self.encoding {
                Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                    Error::setting("encoding", format!("{label} is not a known one"))
                })?,
                None => UTF_8,
            };
            let bytes = std::fs::read(path)?;
            match encoding.decode(&bytes) {
                (text, _, false) if !text.contains('\0') => parse(&text),
                (_, used, _) => Err(Error::data(format!(
                    "the file is not {} text; name its encoding, as in --encoding windows-1252",
                    used.name()
                ))),
            }
        };
        attempt().map_err(|error| error.in_file(path))
    }
}

/// A label or name as typed, without padding, and with accents in one form however they were keyed.
pub fn name(text: &str) -> String {
    let text = text.trim();
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// The non-empty lines, trimmed, with their numbers from 1.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let all = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(all.map(str::trim)).filter(|(_, line)| !line.is_empty())
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}
