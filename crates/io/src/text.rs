//! From bytes to text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use phonara_core::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::{Reader, limits};

impl Reader {
    /// The file as UTF-8. What is read from it must pass [`require_text`].
    pub(crate) fn open_text(&self, path: &Path) -> Result<impl Read + use<>> {
        let known = |label: &str| {
            Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Error::setting("encoding", format!("{label} is not a known one")))
        };
        let encoding = self.encoding.as_deref().map(known).transpose()?;
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(File::open(path)?))
    }

    /// Reads a whole text file and parses it, naming the file in any error.
    pub(crate) fn parse_text<T>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let attempt = || {
            limits::TEXT_BYTES.check(std::fs::metadata(path)?.len())?;
            parse(require_text(&read_all(self.open_text(path)?)?)?)
        };
        attempt().map_err(|error| error.in_file(path))
    }
}

/// All of a text, if it is within the limit.
pub(crate) fn read_all(text: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    text.take(limits::TEXT_BYTES.most() + 1).read_to_end(&mut bytes)?;
    limits::TEXT_BYTES.check(bytes.len() as u64)?;
    Ok(bytes)
}

pub(crate) fn not_text() -> Error {
    Error::data("the file is not UTF-8 text; name its encoding, as in --encoding windows-1252")
}

pub(crate) fn require_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(not_text)
}

/// Text with accents in one form, however they were keyed.
pub(crate) fn composed(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// A label or name as typed, without padding, and with accents in one form however they were keyed.
pub fn name(text: &str) -> String {
    composed(text.trim())
}

/// As much of some text as belongs in a message.
pub(crate) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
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
