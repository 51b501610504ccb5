//! How periodic each frame is, by forward cross-correlation.

use phonara_core::Clip;
use phonara_math::{dot, vectorized};

use super::PitchRange;
use super::correlation::{REACH, STEP, center, clip_peak, frame_starts, peak, peaks, refine_peak};
use super::pitch::unvoiced_strength;

/// Frames quieter than about this fraction of the clip's peak are left out.
const SILENCE: f64 = 0.1;

/// For each frame that is not silent, the share of its energy that repeats: the highest
/// correlation of one longest period with a later stretch.
pub(super) fn periodic_shares(clip: &Clip, range: PitchRange) -> Vec<f64> {
    let length = ((f64::from(clip.sample_rate) / range.floor_hz) as usize).max(4) - 2;
    let (lags, loudest) = ((length + REACH + 1).next_multiple_of(16), clip_peak(clip));
    let (mut frame, mut correlation, mut energies) =
        (vec![0.0; length + lags], vec![0.0; lags], vec![0.0; lags]);
    let share = |start: usize| {
        center(&clip.samples[start..start + frame.len()], &mut frame);
        let (own, mut energy) =
            (&frame[..length], f64::from(dot(&frame[..length], &frame[..length])));
        for (lag, target) in energies.iter_mut().enumerate() {
            *target = energy as f32;
            energy += f64::from(frame[lag + length]).powi(2) - f64::from(frame[lag]).powi(2);
        }
        vectorized(
            #[inline(always)]
            || {
                for (block, sums) in correlation.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                    let mut totals = [0.0; 16];
                    for (&sample, later) in
                        own.iter().zip(frame[16 * block..].array_windows::<16>())
                    {
                        totals = std::array::from_fn(|k| totals[k] + sample * later[k]);
                    }
                    *sums = totals;
                }
                correlation
                    .iter_mut()
                    .zip(&energies)
                    .for_each(|(value, energy)| *value /= (energy * energies[0]).sqrt());
            },
        );
        let highest =
            peaks(&correlation, 2..length, 0.0).map(|lag| correlation[lag]).fold(0.0, f32::max);
        let best = peaks(&correlation, 2..length, 0.7 * highest)
            .map(|lag| refine_peak(&correlation, lag).1)
            .fold(0.0, f64::max);
        let level = peak(&frame[length / 2..][..length]) / loudest;
        (best > unvoiced_strength(level, SILENCE, 0.0)).then_some(best.min(1.0 - 1e-9))
    };
    frame_starts(clip, length + lags, STEP).filter_map(share).collect()
}
