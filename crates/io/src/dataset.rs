//! A corpus as samples for `fit` and `predict`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use phonara_core::{Clip, Error, Recordings, Result, Span};
use phonara_math::parallel;

use crate::corpus::AUDIO_EXTENSIONS;
use crate::labels::sibling;
use crate::{AudioInfo, Corpus, Entry, Reader, Segment, Tier};

/// Unreadable recordings that one error lists in full.
const LISTED: usize = 100;

/// Where a sample comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The audio file.
    pub path: Arc<Path>,
    /// The stretch of it.
    pub span: Span,
    /// The file's own sample rate.
    pub sample_rate: u32,
    /// The speaker's age, if it is known.
    pub age: Option<f64>,
    /// The speaker's sex, if it is known.
    pub sex: Option<String>,
}

/// Audio samples with their labels. Each recording is decoded when it is used, and not kept.
#[derive(Clone)]
pub struct Dataset {
    /// The audio.
    pub clips: Recordings<'static, Clip>,
    /// Each sample's label, if all have one.
    pub labels: Option<Vec<String>>,
    /// Each sample's speaker, if all have one.
    pub speakers: Option<Vec<String>>,
    /// Where each sample comes from.
    pub places: Vec<Place>,
    /// The map that the labels went through.
    pub label_map: Option<crate::LabelMap>,
}

/// A recording whose header and labels have been read.
struct Checked {
    entry: Entry,
    sample_rate: u32,
    /// Each sample's span and label.
    samples: Vec<(Span, Option<String>)>,
}

fn rate_and_duration(path: &Path) -> Result<(u32, f64)> {
    let AudioInfo { sample_rate, frames } = AudioInfo::read(path)?;
    let frames = match frames {
        Some(frames) => frames as f64,
        None => crate::Audio::read(path)?.channels[0].len() as f64,
    };
    Ok((sample_rate, frames / f64::from(sample_rate)))
}

impl Corpus {
    /// One sample for each segment in the label file beside each recording.
    ///
    /// # Errors
    /// One error that lists the recordings whose header or labels cannot be read or do not fit.
    pub fn segments(&self) -> Result<Dataset> {
        let checked = self.check(|entry, rate, duration| {
            let segments = self.reader.segments_beside(&entry.path, rate, duration)?;
            let inside = |segment: &Segment| {
                let middle = f64::midpoint(segment.span.start, segment.span.end);
                entry.span.is_none_or(|span| (span.start..span.end).contains(&middle))
            };
            let mapped = |Segment { span, label }| match &self.reader.label_map {
                Some(map) => Some((span, Some(map.apply(label)?))),
                None => Some((span, Some(label))),
            };
            Ok(segments.into_iter().filter(inside).filter_map(mapped).collect())
        })?;
        // A corpus of phones has no class folders, so a sub-folder is a speaker.
        let speaker = |entry: &Entry| {
            entry.speaker.clone().or_else(|| entry.label.clone().filter(|_| self.is_folder))
        };
        Ok(self.dataset(checked, speaker, |clip, spans| clip.with_spans(spans.to_vec())))
    }

    /// One sample for each recording, cut to its start and end.
    ///
    /// # Errors
    /// One error that lists the recordings whose header cannot be read or that end too early.
    pub fn utterances(&self) -> Result<Dataset> {
        let checked = self.check(|entry, _, duration| {
            let span = entry.span.unwrap_or(Span::new(0.0, duration));
            let span =
                Span::new(span.start, if span.end.is_finite() { span.end } else { duration });
            span.require_within(duration)?;
            Ok(vec![(span, entry.label.clone())])
        })?;
        Ok(self.dataset(
            checked,
            |entry| entry.speaker.clone(),
            |clip, spans| Clip::new(clip.samples_in(spans[0]).to_vec(), clip.sample_rate),
        ))
    }

    fn check(
        &self,
        samples: impl Fn(&Entry, u32, f64) -> Result<Vec<(Span, Option<String>)>> + Sync,
    ) -> Result<Vec<Checked>> {
        let outcomes = parallel::map(&self.entries, |entry, _| {
            let (sample_rate, duration) = rate_and_duration(&entry.path)?;
            let samples = samples(entry, sample_rate, duration)
                .map_err(|error| error.in_file(&entry.path))?;
            Ok(Checked { entry: entry.clone(), sample_rate, samples })
        });
        let (mut checked, mut failures) = (Vec::new(), Vec::<Error>::new());
        for outcome in outcomes {
            match outcome {
                Ok(recording) => checked.push(recording),
                Err(error @ Error::Setting { .. }) => return Err(error),
                Err(error) => failures.push(error),
            }
        }
        if failures.len() > 1 {
            let list: String =
                failures.iter().take(LISTED).map(|failure| format!("\n  {failure}")).collect();
            let rest = if failures.len() > LISTED { "\n  and more" } else { "" };
            return Err(Error::data(format!(
                "{} recordings cannot be used:{list}{rest}",
                failures.len()
            )));
        }
        checked.retain(|recording| !recording.samples.is_empty());
        failures.pop().map_or(Ok(checked), Err)
    }

    fn dataset(
        &self,
        checked: Vec<Checked>,
        speaker: impl Fn(&Entry) -> Option<String>,
        prepare: fn(Clip, &[Span]) -> Clip,
    ) -> Dataset {
        let samples = || {
            checked.iter().flat_map(|recording| {
                recording.samples.iter().map(move |sample| (recording, sample))
            })
        };
        let labels = samples().map(|(_, (_, label))| label.clone()).collect();
        let speakers = samples().map(|(recording, _)| speaker(&recording.entry)).collect();
        let (mut places, mut sources) = (Vec::new(), Vec::<(PathBuf, Vec<Span>)>::new());
        for Checked { entry, sample_rate, samples } in checked {
            let (path, spans) = (
                Arc::<Path>::from(entry.path.as_path()),
                samples.into_iter().map(|(span, _)| span),
            );
            places.extend(spans.clone().map(|span| Place {
                path: path.clone(),
                span,
                sample_rate,
                age: entry.age,
                sex: entry.sex.clone(),
            }));
            sources.push((entry.path, spans.collect()));
        }
        let names: Vec<_> =
            sources.iter().map(|(path, spans)| (path.display().to_string(), spans.len())).collect();
        let reader = self.reader.clone();
        let load =
            move |index: usize| Ok(prepare(reader.clip(&sources[index].0)?, &sources[index].1));
        Dataset {
            clips: Recordings::on_demand(names, load),
            labels,
            speakers,
            places,
            label_map: self.reader.label_map.clone(),
        }
    }
}

impl Reader {
    fn segments_beside(&self, audio: &Path, rate: u32, duration: f64) -> Result<Vec<Segment>> {
        let path = sibling(audio, &["phn"])
            .ok_or_else(|| Error::data("there is no .phn label file beside it"))?;
        let segments: Vec<Segment> =
            self.labels(&path, rate)?.into_iter().flat_map(|tier| tier.segments).collect();
        let end = segments.iter().map(|segment| segment.span.end).fold(0.0, f64::max);
        let problem = if segments.is_empty() {
            "the file holds no labels".to_owned()
        } else if end > duration + Span::OVERRUN {
            format!(
                "the labels run to {end:.2} s, but the audio lasts {duration:.2} s; it is truncated, or was resampled to {rate} Hz after labelling"
            )
        } else if let Some(original) = rate_that_fits(end, duration, rate) {
            format!(
                "the labels stop at {end:.2} s of {duration:.2} s, and would fit exactly at {original} Hz; scale their sample numbers to the audio's {rate} Hz"
            )
        } else {
            return Ok(segments);
        };
        Err(Error::data(problem).in_file(path))
    }

    /// Reads a label file on its own. Sample numbers refer to the rate of the recording beside it,
    /// or to TIMIT's 16 kHz if there is none.
    ///
    /// # Errors
    /// If either file cannot be read.
    pub fn tiers(&self, path: &Path) -> Result<Vec<Tier>> {
        let info = sibling(path, &AUDIO_EXTENSIONS).map(AudioInfo::read).transpose()?;
        self.labels(path, info.map_or(16_000, |info| info.sample_rate))
    }
}

/// The lower, common rate at which labels that stop early would end with the audio. It means that
/// the audio was upsampled after labelling, and every label would land in the wrong place.
fn rate_that_fits(end: f64, duration: f64, rate: u32) -> Option<u32> {
    let fits = |&original: &u32| {
        let scaled_end = end * f64::from(rate) / f64::from(original);
        original < rate
            && duration - end > 5.0 * Span::OVERRUN
            && (scaled_end - duration).abs() < 0.03
    };
    [8_000, 16_000, 22_050].into_iter().find(fits)
}
