//! The TIMIT corpus as it is distributed: `TRAIN/DR1/FCJF0/SI1027.WAV`, in either letter case.

use std::collections::BTreeSet;
use std::path::Path;

use phonara_core::{Error, Result};

use crate::Entry;

/// The 24 speakers of the core test set, three from each dialect region.
const CORE_SPEAKERS: &str = "mdab0 mwbt0 felc0 mtas1 mwew0 fpas0 mjmp0 mlnt0 fpkt0 mlll0 mtls0 fjlm0 \
                             mbpm0 mklt0 fnlp0 mcmj0 mjdh0 fmgd0 mgrt0 mnjm0 fdhc0 mjln0 mpam0 fmld0";

/// Which part of TIMIT is read from a folder that holds more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TimitPart {
    /// `TRAIN`, if the folder holds `TEST` too.
    #[default]
    Train,
    /// `TEST`, if the folder holds `TRAIN` too.
    Test,
    /// The 24 speakers of the core test set.
    Core,
}

/// What a recording's path says, in lower case.
struct Name {
    is_test: bool,
    speaker: String,
    sentence: String,
}

fn name_of(path: &Path) -> Option<Name> {
    let path = std::path::absolute(path).ok()?;
    let mut parts = path.iter().rev().map(|part| part.to_string_lossy().to_lowercase());
    let (file, speaker, region) = (parts.next()?, parts.next()?, parts.next()?);
    let (sentence, is_number) = (file.split('.').next()?, |text: &str| text.parse::<u32>().is_ok());
    let is_sentence =
        ["sa", "si", "sx"].iter().any(|kind| sentence.strip_prefix(kind).is_some_and(is_number));
    (is_sentence && region.strip_prefix("dr").is_some_and(is_number)).then(|| Name {
        is_test: parts.next().is_some_and(|part| part == "test"),
        speaker,
        sentence: sentence.to_owned(),
    })
}

/// Whether the recordings of a folder are laid out as TIMIT's are.
pub(crate) fn recognizes(entries: &[Entry]) -> bool {
    entries.iter().all(|entry| name_of(&entry.path).is_some())
}

/// Keeps one copy of each sentence of `part`. The `sa` sentences go, since everybody says them.
pub(crate) fn select(entries: Vec<Entry>, part: TimitPart) -> Result<Vec<Entry>> {
    let named: Vec<(Name, Entry)> =
        entries.into_iter().filter_map(|entry| Some((name_of(&entry.path)?, entry))).collect();
    let has_both =
        [true, false].iter().all(|&is_test| named.iter().any(|(name, _)| name.is_test == is_test));
    let (mut seen, mut kept) = (BTreeSet::new(), Vec::new());
    for (Name { is_test, speaker, sentence }, entry) in named {
        let wanted = match part {
            TimitPart::Core => CORE_SPEAKERS.split_whitespace().any(|core| core == speaker),
            _ => !has_both || is_test == (part == TimitPart::Test),
        };
        if wanted
            && !sentence.starts_with("sa")
            && seen.insert((is_test, speaker.clone(), sentence))
        {
            kept.push(Entry { label: Some(speaker.clone()), speaker: Some(speaker), ..entry });
        }
    }
    if kept.is_empty() {
        Err(Error::data("the folder holds no si or sx sentence of that part of TIMIT"))
    } else {
        Ok(kept)
    }
}
