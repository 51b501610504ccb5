//! Renaming, merging and dropping labels.

use std::collections::BTreeMap;
use std::path::Path;

use phonara_core::{Error, Result};

use crate::{Reader, text};

/// The new name of some labels, or `None` to drop their samples. Other labels stay as they are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelMap(pub BTreeMap<String, Option<String>>);

impl LabelMap {
    /// Lee and Hon's folding of TIMIT's 61 phones into 39, without the glottal stop `q`.
    pub fn timit() -> Self {
        let folds = [
            ("aa", "ao"),
            ("ah", "ax ax-h"),
            ("er", "axr"),
            ("hh", "hv"),
            ("ih", "ix"),
            ("l", "el"),
            ("m", "em"),
            ("n", "en nx"),
            ("ng", "eng"),
            ("sh", "zh"),
            ("uw", "ux"),
            ("sil", "bcl dcl gcl pcl tcl kcl h# pau epi"),
        ];
        let folded = folds
            .into_iter()
            .flat_map(|(to, from)| from.split(' ').map(move |from| (from, Some(to))));
        Self(
            folded
                .chain([("q", None)])
                .map(|(from, to)| (from.to_owned(), to.map(str::to_owned)))
                .collect(),
        )
    }

    /// What `label` becomes.
    pub fn apply(&self, label: String) -> Option<String> {
        self.0.get(&label).cloned().unwrap_or(Some(label))
    }
}

impl Reader {
    /// Reads a label map. Each line has a label and its new name, or a label alone to drop it.
    ///
    /// Tabs, commas, semicolons or spaces separate them. With more than two columns, as in Kaldi's
    /// TIMIT map, the last is the new name.
    ///
    /// # Errors
    /// If the file cannot be read or is empty, or a label has two different new names.
    pub fn read_label_map(&self, path: impl AsRef<Path>) -> Result<LabelMap> {
        self.parse_text(path.as_ref(), |contents| {
            let separator = ['\t', ';', ','].into_iter().find(|&mark| {
                2 * text::lines(contents).filter(|(_, line)| line.contains(mark)).count()
                    >= text::lines(contents).count()
            });
            let mut map = BTreeMap::new();
            for (number, line) in text::lines(contents) {
                let cells =
                    line.split(|c: char| separator.map_or(c.is_whitespace(), |mark| c == mark));
                let mut cells = cells
                    .map(|cell| text::name(crate::sheet::unquoted(cell.trim())))
                    .filter(|cell| !cell.is_empty());
                let (Some(from), to) = (cells.next(), cells.next_back()) else { continue };
                if map.insert(from.clone(), to.clone()).is_some_and(|earlier| earlier != to) {
                    return Err(Error::data(format!(
                        "line {number}: \"{from}\" already has another new name"
                    )));
                }
            }
            if map.is_empty() {
                Err(Error::data("the label map is empty"))
            } else {
                Ok(LabelMap(map))
            }
        })
    }
}
