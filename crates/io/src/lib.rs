//! Reading audio, label files, corpora and tables, and writing NumPy arrays.
//!
//! Every error names its file and, where there is one, the line and value.

mod audio;
mod corpus;
mod dataset;
mod label_map;
mod labels;
mod libsvm;
mod numbers;
pub mod numpy;
mod sheet;
mod sphere;
mod table;
mod text;
mod timit;

pub use audio::{Audio, AudioInfo};
pub use corpus::{Corpus, Entry};
pub use dataset::{Dataset, Place};
pub use label_map::LabelMap;
pub use labels::{Segment, Tier};
pub use table::{Table, TableSamples};
pub use text::name;
pub use timit::TimitPart;

/// The options of all readers. The defaults suit ordinary files.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// The encoding of text files without a byte-order mark, by its WHATWG label. `None` is UTF-8.
    pub encoding: Option<String>,
    /// The audio channel to use, counting from 1. `None` mixes all channels down.
    pub channel: Option<usize>,
    /// What the labels of segments become. `None` folds TIMIT's phones and leaves others alone.
    pub label_map: Option<LabelMap>,
    /// Which part of a TIMIT folder is read.
    pub timit_part: TimitPart,
}
