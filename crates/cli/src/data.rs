//! Reading the DATA argument of any task.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use phonara::io::{Dataset, LabelMap, Place, Reader, Table, TableSamples, TimitPart};
use phonara::tasks::{AnyClassifier, Input, Task};
use phonara::{Error, Kind, Result};

use crate::output::warn;

/// The names of the notes that a model keeps about its training data.
pub const COLUMNS: &str = "columns";
const SPEAKERS: &str = "speakers";
const LABEL_MAP: &str = "label_map";
const DROP_STRESS: &str = "drop_stress";

/// Samples of any task, with what is known about each.
pub struct Data {
    pub source: PathBuf,
    pub input: Input<'static>,
    pub labels: Option<Vec<String>>,
    pub speakers: Option<Vec<String>>,
    column_names: Option<Vec<String>>,
    label_map: Option<LabelMap>,
    drop_stress: bool,
    label_files: Vec<PathBuf>,
    /// Empty for tables.
    pub places: Vec<Place>,
}

impl Data {
    /// Reads training data.
    pub fn read(task: Task, path: &Path, reader: &Reader) -> Result<Self> {
        Self::read_part(task, path, &Reader { timit_part: TimitPart::Train, ..reader.clone() })
    }

    /// Reads the part of the data that the reader names.
    pub fn read_part(task: Task, path: &Path, reader: &Reader) -> Result<Self> {
        match task {
            Task::Phones => Ok(Self {
                drop_stress: reader.drop_stress,
                ..Self::from_audio(path, reader.corpus(path)?.segments()?)
            }),
            Task::Speakers => {
                let mut data = Self::from_audio(path, reader.corpus(path)?.utterances()?);
                // The speakers are the classes, under either heading. What folds must keep apart
                // is the stretches of one recording.
                data.labels = data.labels.or(data.speakers.take());
                data.speakers = Some(data.recordings());
                Ok(data)
            }
            Task::Voice => Ok(Self::from_audio(path, reader.corpus(path)?.utterances()?)),
            Task::Table => Ok(Self::from_table(path, reader.table(path)?)),
        }
    }

    /// Reads data in the form that `classifier` takes.
    pub fn read_for(classifier: &AnyClassifier, path: &Path, reader: &Reader) -> Result<Self> {
        let model = classifier.model();
        let Some(rate) = model.sample_rate() else {
            return Ok(Self::from_table(
                path,
                reader.table_for(
                    path,
                    classifier.note::<Vec<String>>(COLUMNS).as_deref(),
                    model.input_width(),
                )?,
            ));
        };
        let label_map =
            reader.label_map.clone().or_else(|| classifier.note(LABEL_MAP).map(LabelMap));
        let drop_stress = reader.drop_stress || classifier.note(DROP_STRESS) == Some(true);
        let data = Self::read_part(
            model.task(),
            path,
            &Reader { label_map, drop_stress, ..reader.clone() },
        )?;
        data.warn_of_missing_band(rate);
        Ok(data)
    }

    fn from_audio(
        path: &Path,
        Dataset { clips, labels, speakers, places, label_map, label_files, skipped }: Dataset,
    ) -> Self {
        skipped.iter().for_each(|reason| warn(format!("skipped {reason}")));
        Self {
            source: path.to_owned(),
            input: Input::Clips(clips),
            labels,
            speakers,
            column_names: None,
            label_map,
            drop_stress: false,
            label_files,
            places,
        }
    }

    fn from_table(path: &Path, Table { samples, column_names, labels, speakers }: Table) -> Self {
        let input = match samples {
            TableSamples::Rows(rows) => Input::Rows(rows),
            TableSamples::Sequences(sequences) => Input::Sequences(sequences.into()),
        };
        Self {
            source: path.to_owned(),
            input,
            labels,
            speakers,
            column_names,
            label_map: None,
            drop_stress: false,
            label_files: Vec::new(),
            places: Vec::new(),
        }
    }

    /// Notes in a classifier what it takes to read later data as this was read.
    pub fn describe_in(&self, classifier: AnyClassifier) -> Result<AnyClassifier> {
        let speakers =
            self.speaker_hashes().filter(|_| classifier.model().task() != Task::Speakers);
        classifier
            .with_note(SPEAKERS, &speakers)?
            .with_note(DROP_STRESS, &self.drop_stress)?
            .with_note(COLUMNS, &self.column_names)?
            .with_note(LABEL_MAP, &self.label_map.as_ref().map(|map| &map.0))
    }

    /// Hashes tell whether a speaker was seen, without putting the subjects' names in the model.
    fn speaker_hashes(&self) -> Option<BTreeSet<u32>> {
        Some(
            self.speakers
                .as_ref()?
                .iter()
                .map(|speaker| crc32fast::hash(speaker.as_bytes()))
                .collect(),
        )
    }

    /// How many of the speakers a model was trained on, if that is known and is not its purpose.
    pub fn speakers_seen_by(&self, classifier: &AnyClassifier) -> Option<usize> {
        let is_about_speakers = self.speakers == self.labels;
        let trained: BTreeSet<u32> = classifier.note(SPEAKERS).filter(|_| !is_about_speakers)?;
        Some(self.speaker_hashes()?.intersection(&trained).count())
    }

    fn recordings(&self) -> Vec<String> {
        self.places.iter().map(|place| place.path.display().to_string()).collect()
    }

    /// What splits keep apart: the speakers, or else the recordings, if there are enough to split.
    pub fn groups(&self) -> Option<Cow<'_, [String]>> {
        let by_recording = || {
            (self.places.chunk_by(|a, b| a.path == b.path).count() >= 5)
                .then(|| self.recordings().into())
        };
        self.speakers.as_deref().map(Cow::Borrowed).or_else(by_recording)
    }

    pub fn len(&self) -> usize {
        <Input as Kind>::count(&self.input)
    }

    pub fn labels(&self) -> Result<&[String]> {
        let missing = || {
            self.blame(Error::data(
                "there are no labels: a \"label\" column, an array \"y\" or class folders",
            ))
        };
        self.labels.as_deref().ok_or_else(missing)
    }

    /// Names this data's file in an error that names none.
    pub fn blame(&self, error: Error) -> Error {
        error.in_file(&self.source)
    }

    /// Every file that the samples come from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let recordings = self.places.chunk_by(|a, b| a.path == b.path).map(|run| &*run[0].path);
        recordings
            .chain(self.label_files.iter().map(PathBuf::as_path))
            .chain([self.source.as_path()])
    }

    pub fn warn_of_missing_band(&self, model_rate: u32) {
        if let Some(place) = self.places.iter().find(|place| place.audio.sample_rate < model_rate) {
            warn_of_missing_band(&place.path, place.audio.sample_rate, model_rate);
        }
    }
}

pub fn warn_of_missing_band(path: &Path, rate: u32, model_rate: u32) {
    if rate < model_rate {
        let path = path.display();
        warn(format!(
            "{path} is sampled at {rate} Hz, so it lacks the band from {} to {} Hz that the model listens to; expect worse results",
            rate / 2,
            model_rate / 2
        ));
    }
}
