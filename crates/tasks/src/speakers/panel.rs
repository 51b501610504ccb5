//! The experts with everybody's voiceprints, and the fusion of their scores.

use phonara_core::{Part, Persist, Result};
use phonara_math::{Matrix, add_scaled, parallel};

use super::expert::{Expert, Voice};
use super::{Speech, cohort};

/// One expert, and one row of voiceprints for each speaker.
#[derive(Clone, Debug)]
pub(super) struct Seat {
    expert: Expert,
    prints: Matrix<f32>,
    /// The usual standard deviation of its scores for impostors.
    pub(super) spread: f64,
    /// Its share of the fused score.
    pub(super) weight: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub(super) seats: Vec<Seat>,
    /// Whether each speaker was there at training. Later ones never shift the others' scores.
    pub(super) in_cohort: Vec<bool>,
}

/// Where a speaker's voiceprints come from.
pub(super) enum Source<'a> {
    Kept(usize),
    New { voice: &'a Voice, in_cohort: bool },
}

impl Seat {
    fn new(mut expert: Expert, prints: Matrix<f32>, spread: f64, weight: f64) -> Result<Self> {
        expert.method_mut().prepare(&prints)?;
        Ok(Self { expert, prints, spread, weight })
    }

    pub(super) fn raw_scores(&self, speech: &Speech) -> Result<Vec<f64>> {
        self.expert.method().scores(&self.prints, speech)
    }
}

impl Panel {
    pub(super) fn new(experts: Vec<Expert>, voices: &[Voice]) -> Result<Self> {
        let seats = experts
            .into_iter()
            .map(|expert| Seat { expert, prints: Matrix::default(), spread: 1.0, weight: 1.0 })
            .collect();
        let sources: Vec<_> =
            voices.iter().map(|voice| Source::New { voice, in_cohort: true }).collect();
        Self { seats, in_cohort: Vec::new() }.with_speakers(&sources)
    }

    /// The same experts with another list of speakers.
    pub(super) fn with_speakers(&self, sources: &[Source<'_>]) -> Result<Self> {
        let reseat = |seat: &Seat| {
            let method = seat.expert.method();
            let prints = parallel::try_map(sources, |source, _| match source {
                Source::Kept(speaker) => Ok(seat.prints.row(*speaker).to_vec()),
                Source::New { voice, .. } => method.voiceprint(voice),
            })?;
            Seat::new(
                seat.expert.clone(),
                Matrix::from_vec(sources.len(), method.print_len(), prints.concat()),
                seat.spread,
                seat.weight,
            )
        };
        let in_cohort = |source: &Source<'_>| match *source {
            Source::Kept(speaker) => self.in_cohort[speaker],
            Source::New { in_cohort, .. } => in_cohort,
        };
        Ok(Self {
            seats: self.seats.iter().map(reseat).collect::<Result<_>>()?,
            in_cohort: sources.iter().map(in_cohort).collect(),
        })
    }

    /// The weighted sum of each expert's normalised scores, normalised again.
    pub(super) fn fuse(&self, raw_scores: impl IntoIterator<Item = Vec<f64>>) -> Vec<f64> {
        let mut fused = vec![0.0; self.in_cohort.len()];
        for (seat, mut scores) in self.seats.iter().zip(raw_scores) {
            cohort::normalize(&mut scores, &self.in_cohort, seat.spread);
            add_scaled(&mut fused, seat.weight, &scores);
        }
        if self.seats.len() > 1 {
            cohort::normalize(&mut fused, &self.in_cohort, 1.0);
        }
        fused
    }

    /// The fused score of every speaker.
    pub(super) fn scores(&self, speech: &Speech) -> Result<Vec<f64>> {
        Ok(self.fuse(
            self.seats.iter().map(|seat| seat.raw_scores(speech)).collect::<Result<Vec<_>>>()?,
        ))
    }
}

impl Persist for Seat {
    fn store(&self) -> Result<Part> {
        let part = Part::new("seat")
            .with_matrix("voiceprints", &self.prints)
            .with_part("expert", &self.expert)?;
        part.with_setting("spread", &self.spread)?.with_setting("weight", &self.weight)
    }

    fn restore(part: &Part) -> Result<Self> {
        let (expert, spread): (Expert, f64) = (part.part("expert")?, part.setting("spread")?);
        part.require(spread > 0.0, "spread")?;
        let prints = part.matrix("voiceprints", None, Some(expert.method().print_len()))?;
        Self::new(expert, prints, spread, part.setting("weight")?)
    }
}

impl Persist for Panel {
    fn store(&self) -> Result<Part> {
        Part::new("panel")
            .with_setting("in_cohort", &self.in_cohort)?
            .with_part("seats", &self.seats)
    }

    fn restore(part: &Part) -> Result<Self> {
        let panel = Self { seats: part.part("seats")?, in_cohort: part.setting("in_cohort")? };
        let complete = panel.seats.iter().all(|seat| seat.prints.nrows() == panel.in_cohort.len());
        part.require(complete && !panel.seats.is_empty(), "voiceprints")?;
        Ok(panel)
    }
}
