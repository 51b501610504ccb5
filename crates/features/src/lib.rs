//! Acoustic features: from audio to frames, and from frames to one vector for each segment.
//!
//! Each type is a pipeline step, and can be used alone.
//!
//! ```
//! use phonara_features::Mfcc;
//!
//! let one_second = vec![0.0; 16_000];
//! let frames = Mfcc::kaldi(16_000).plan()?.extract(&one_second)?;
//! assert_eq!(frames.shape(), (98, 13));
//! # Ok::<(), phonara_core::Error>(())
//! ```

#[macro_use]
mod step;

mod cmvn;
mod deltas;
mod extractor;
mod fixed_length;
mod framing;
mod lpc;
mod mel;
mod mfcc;
mod plp;
mod resample;
mod segments;
mod spectrum;
mod stream;
mod vad;
pub mod voice;

pub use cmvn::Cmvn;
pub use deltas::{DeltaStream, Deltas};
pub use extractor::{Analysis, Extractor};
pub use fixed_length::FixedLength;
pub use framing::{Edges, Framing, Window};
pub use lpc::Lpc;
pub use mel::{Compression, LogMel, MelBands, MelScale};
pub use mfcc::{Mfcc, cosine_transform};
pub use plp::Plp;
pub use resample::resample;
pub use segments::{Anchor, Region, SegmentPooling};
pub use stream::Stream;
pub use vad::EnergyVad;
