//! The same segment from a longer or a shorter vocal tract.

use phonara_logistic::Augmentation;

use super::{BANDS, PhoneVectorMap, log_mel};

/// Frequencies are scaled by up to `e` to the power of plus or minus this.
const MOST: f64 = 0.1;

/// Scales the frequency axis of every mean spectrum in a row, by interpolating between its bands.
#[derive(Debug)]
pub(super) struct FrequencyWarp {
    spectra: usize,
    /// How many bands each band moves at the largest warp.
    shifts: [f64; BANDS],
}

impl FrequencyWarp {
    pub(super) fn new(vectors: &PhoneVectorMap) -> Self {
        let rate = vectors.extractor.framing().sample_rate;
        let bands = log_mel(rate, BANDS).bands;
        let (scale, low) = (bands.scale, bands.scale.mel(bands.low_hz));
        let spacing = (scale.mel(f64::from(rate) / 2.0) - low) / (BANDS + 1) as f64;
        let shift = |band: usize| {
            let centre = low + (band + 1) as f64 * spacing;
            (scale.mel(scale.hertz(centre) * MOST.exp()) - centre) / spacing
        };
        Self { spectra: vectors.pooling.means(), shifts: std::array::from_fn(shift) }
    }
}

impl Augmentation for FrequencyWarp {
    fn vary(&self, row: &mut [f64], amount: f64) {
        let sources: [(usize, f64); BANDS] = std::array::from_fn(|band| {
            let position =
                (band as f64 + amount * self.shifts[band]).clamp(0.0, (BANDS - 1) as f64);
            let below = (position as usize).min(BANDS - 2);
            (below, position - below as f64)
        });
        for spectrum in row.as_chunks_mut::<BANDS>().0.iter_mut().take(self.spectra) {
            *spectrum = sources.map(|(below, share)| {
                spectrum[below] + share * (spectrum[below + 1] - spectrum[below])
            });
        }
    }
}
