//! Voice measures from the spectrum.

use phonara_core::Clip;
use phonara_math::{Matrix, add_scaled, ln};

use super::correlation::{STEP, Transforms, center, frame_starts, peak};
use super::{PitchRange, PitchTrack, mean};

/// Frames in each smoothed cepstrum.
const SMOOTHED_FRAMES: usize = 3;
/// Seconds of quefrency over which it is smoothed too.
const SMOOTHED_QUEFRENCY: f64 = 0.0005;

/// The soft phonation index, over the voiced frames. `None` if the rate leaves no upper band.
pub(super) fn spi(clip: &Clip, track: &PitchTrack) -> Option<f64> {
    let rate = f64::from(clip.sample_rate);
    let length = (0.064 * rate) as usize;
    let (mut transforms, mut frame, mut power) =
        (Transforms::new(length, length), vec![0.0; length], Vec::new());
    let (bin_hz, mut bands) = (rate / transforms.size() as f64, [0.0; 2]);
    for start in frame_starts(clip, length, 4.0 * STEP) {
        let Some(f0) = track.at((start + length / 2) as f64 / rate) else { continue };
        center(&clip.samples[start..start + length], &mut frame);
        transforms.power(&frame, &mut power);
        for hz in (1..)
            .map(|harmonic| f64::from(harmonic) * f0)
            .take_while(|hz| *hz <= 4500.0 && hz + f0 / 2.0 < rate / 2.0)
        {
            let around = ((hz - f0 / 4.0) / bin_hz).round() as usize
                ..=((hz + f0 / 4.0) / bin_hz).round() as usize;
            bands[usize::from(hz > 1600.0)] += f64::from(power[around].iter().sum::<f32>());
        }
    }
    Some(bands[0] / bands[1]).filter(|ratio| ratio.is_finite())
}

/// The smoothed cepstral peak prominence (Hillenbrand and Houde, 1996): how far, in decibels, the
/// peak of the power cepstrum stands above its regression line, averaged over frames with sound.
pub(super) fn cpps(clip: &Clip, range: PitchRange) -> Option<f64> {
    let rate = f64::from(clip.sample_rate);
    let (length, longest) =
        ((4.0 * rate / range.floor_hz) as usize, (rate / range.floor_hz) as usize);
    let (mut transforms, mut frame, mut power) =
        (Transforms::new(length, length), vec![0.0; length], Vec::new());
    let (quefrencies, quiet) = (length / 2, 0.03 * peak(&clip.samples));
    let mut cepstra = Vec::new();
    for start in frame_starts(clip, length, STEP) {
        center(&clip.samples[start..start + length], &mut frame);
        if peak(&frame) > quiet {
            transforms.power(&frame, &mut power);
            let floor = 1e-10 * peak(&power) + f32::MIN_POSITIVE;
            power.iter_mut().for_each(|power| *power += floor);
            ln(&mut power);
            cepstra.extend(
                transforms.back(&power)[..quefrencies].iter().map(|value| value * value + 1e-20),
            );
        }
    }
    let cepstra = Matrix::from_vec(cepstra.len() / quefrencies, quefrencies, cepstra);

    let (width, first) =
        (((SMOOTHED_QUEFRENCY * rate) as usize).max(1), ((0.001 * rate) as usize).max(1));
    let (mut in_time, mut smooth) =
        (vec![0.0; quefrencies], vec![0.0; quefrencies.checked_sub(first + width)?]);
    let middle = (smooth.len() - 1) as f32 / 2.0;
    let ramp: Vec<f32> = (0..smooth.len()).map(|q| q as f32 - middle).collect();
    let pitched = ((rate / range.ceiling_hz) as usize).saturating_sub(first + width / 2)
        ..longest.checked_sub(first + width / 2)?.min(smooth.len());
    let prominence = |t: usize| {
        in_time.fill(0.0);
        (t..t + SMOOTHED_FRAMES).for_each(|t| add_scaled(&mut in_time, 1.0, cepstra.row(t)));
        smooth.fill(0.0);
        (first..first + width)
            .for_each(|q| add_scaled(&mut smooth, 1.0, &in_time[q..][..ramp.len()]));
        ln(&mut smooth);
        let top = pitched.start + phonara_math::argmax(&smooth[pitched.clone()]);
        let slope = phonara_math::dot(&smooth, &ramp) / phonara_math::dot(&ramp, &ramp);
        f64::from(smooth[top] - phonara_math::sum(&smooth) / ramp.len() as f32 - slope * ramp[top])
            * 10.0
            / std::f64::consts::LN_10
    };
    mean(
        (0..(cepstra.nrows() + 1).saturating_sub(SMOOTHED_FRAMES))
            .filter(|_| !pitched.is_empty())
            .map(prominence),
    )
}
