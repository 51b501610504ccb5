//! What a file may ask for. Each limit lies far above real use, and is checked before allocating.

use phonara_core::{Error, Result};

pub(crate) struct Limit(u64, &'static str);

pub(crate) const CHANNELS: Limit = Limit(256, "channels");
pub(crate) const SECONDS: Limit = Limit(48 * 3600, "seconds of audio");
pub(crate) const SAMPLES_IN_MEMORY: Limit = Limit(1 << 31, "samples to decode at once");
pub(crate) const HEADER_BYTES: Limit = Limit(1 << 27, "bytes of header");
pub(crate) const HEADER_ENTRIES: Limit = Limit(10_000, "chunks in the header");
/// Tables are read in blocks, and are not bound by this.
pub(crate) const TEXT_BYTES: Limit = Limit(1 << 30, "bytes of text");
pub(crate) const RECORD_BYTES: Limit = Limit(1 << 26, "bytes in one row");
pub(crate) const COLUMNS: Limit = Limit(1 << 20, "columns");
/// For layouts that cannot be read a row at a time.
pub(crate) const VALUES_IN_MEMORY: Limit = Limit(1 << 30, "values to hold at once");

impl Limit {
    pub(crate) const fn most(&self) -> u64 {
        self.0
    }

    pub(crate) fn check(&self, found: u64) -> Result<()> {
        let Self(most, what) = *self;
        if found <= most {
            Ok(())
        } else {
            Err(Error::data(format!("there are {found} {what}, and the limit is {most}")))
        }
    }
}
