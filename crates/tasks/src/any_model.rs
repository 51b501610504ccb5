//! Loading a model without knowing its algorithm.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use phonara_classic::{KnnModel, LdaModel, Projection};
use phonara_core::calibration::Tempered;
use phonara_core::{
    Classifier, Clip, Error, Matrix, Model, ModelFile, Part, Persist, Result, Row, Scaler,
    Sequence, Transform, Workspace,
};
use phonara_coupling::Coupled;
use phonara_features::{Cmvn, Deltas, EnergyVad, Extractor, FixedLength, SegmentPooling};
use phonara_gmm::{GmmModel, HmmModel};
use phonara_kernel::NystromMap;
use phonara_logistic::LogisticModel;
use phonara_mlp::MlpModel;
use phonara_svm::SvmModel;
use serde_json::Value;

use crate::phones::{PhoneFrameMap, PhoneVectorMap};
use crate::speakers::SpeakerModel;
use crate::voice::VoiceFeatureMap;
use crate::{Input, InputKind};

/// A classifier of any algorithm, with its labels as text.
pub type AnyClassifier = Classifier<AnyModel, String>;

/// Loads any model file. Labels that are not text become text, and keep their order.
///
/// # Errors
/// If the file is missing, damaged or too new.
pub fn load(path: impl AsRef<Path>) -> Result<AnyClassifier> {
    load_as(path.as_ref())
}

pub(crate) fn load_as<M: Persist>(path: &Path) -> Result<Classifier<M, String>> {
    let mut file = ModelFile::read(path)?;
    for label in file.classes.iter_mut().filter(|label| !label.is_string()) {
        *label = Value::String(label.to_string());
    }
    Classifier::from_model_file(&file).map_err(|error| error.in_file(path))
}

/// What a model classifies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// Segments of recordings.
    Phones,
    /// Speakers, who can also be verified and enrolled.
    Speakers,
    /// Whole recordings, such as sustained vowels.
    Voice,
    /// Rows or sequences of features.
    Table,
}

type Step = dyn for<'a> Fn(Input<'a>, &mut Workspace) -> Result<Input<'a>> + Send + Sync;
type Scorer = dyn Model<Input<'static>>;

/// A fitted pipeline of any built-in steps. The kind of its input is checked when it predicts.
#[derive(Clone)]
pub struct AnyModel {
    steps: Vec<Arc<Step>>,
    scorers: Scorers,
    speakers: Option<Arc<SpeakerModel>>,
    part: Arc<Part>,
}

fn step<K: InputKind, T: Transform<K, Output: InputKind> + Persist + 'static>(
    part: &Part,
) -> Result<Arc<Step>> {
    let step = T::restore(part)?;
    Ok(Arc::new(move |input, workspace| {
        step.apply_in(K::unwrap(input)?, workspace).map(T::Output::wrap)
    }))
}

fn restore_step(part: &Part) -> Result<Arc<Step>> {
    match part.kind() {
        "extractor" => step::<Clip, Extractor>(part),
        "phone_frames" => step::<Clip, PhoneFrameMap>(part),
        "phone_vectors" => step::<Clip, PhoneVectorMap>(part),
        "voice_features" => step::<Clip, VoiceFeatureMap>(part),
        "cmvn" => step::<Sequence, Cmvn>(part),
        "deltas" => step::<Sequence, Deltas>(part),
        "segment_pooling" => step::<Sequence, SegmentPooling>(part),
        "energy_vad" => step::<Sequence, EnergyVad>(part),
        "fixed_length" => step::<Sequence, FixedLength>(part),
        "scaler" => step::<Row, Scaler>(part),
        "nystrom" => step::<Row, NystromMap>(part),
        "projection" => {
            let (rows, frames) =
                (step::<Row, Projection>(part)?, step::<Sequence, Projection>(part)?);
            Ok(Arc::new(move |input, workspace| {
                (if matches!(input, Input::Rows(_)) { &rows } else { &frames })(input, workspace)
            }))
        }
        other => Err(unknown(other)),
    }
}

/// A model of one kind of sample, which refuses the others.
struct OfKind<K, M>(Arc<M>, PhantomData<K>);

impl<K: InputKind, M: Model<K>> Model<Input<'static>> for OfKind<K, M> {
    fn class_count(&self) -> usize {
        self.0.class_count()
    }

    fn scores(&self, x: Input<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        self.0.scores(K::unwrap(x)?, scores, workspace)
    }

    fn score_columns(
        &self,
        x: Input<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.0.score_columns(K::unwrap(x)?, tile, workspace)
    }
}

fn erased<K: InputKind, M: Model<K> + 'static>(model: Arc<M>) -> Arc<Scorer> {
    Arc::new(OfKind(model, PhantomData))
}

/// The classifier as it takes rows, and as it takes anything else.
type Scorers = [Arc<Scorer>; 2];

fn scorer<K: InputKind, M: Model<K> + Persist + 'static>(part: &Part) -> Result<Scorers> {
    let scorer = erased(Arc::new(M::restore(part)?));
    Ok([scorer.clone(), scorer])
}

fn row_or_sequence_scorer<M: Model<Row> + Model<Sequence> + Persist + 'static>(
    part: &Part,
) -> Result<Scorers> {
    let model = Arc::new(M::restore(part)?);
    Ok([erased::<Row, M>(model.clone()), erased::<Sequence, M>(model)])
}

fn restore_scorer(part: &Part) -> Result<Scorers> {
    match part.kind() {
        "logistic" => scorer::<Row, LogisticModel>(part),
        "svm" => scorer::<Row, SvmModel>(part),
        "lda" => scorer::<Row, LdaModel>(part),
        "knn" => scorer::<Row, KnnModel>(part),
        "hmm" => scorer::<Sequence, HmmModel>(part),
        "coupled" => scorer::<Row, Coupled<AnyModel>>(part),
        "gmm" => row_or_sequence_scorer::<Tempered<GmmModel>>(part),
        "mlp" => row_or_sequence_scorer::<Tempered<MlpModel>>(part),
        other => Err(unknown(other)),
    }
}

fn unknown(kind: &str) -> Error {
    Error::model(format!("it holds a \"{kind}\", which this phonara does not know"))
}

impl AnyModel {
    /// The saved form: every step's kind and settings.
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// The rate at which it analyses audio, if it takes audio.
    pub fn sample_rate(&self) -> Option<u32> {
        self.part.find("extractor")?.setting("sample_rate").ok()
    }

    /// The number of columns of its input, if it takes features.
    pub fn input_width(&self) -> Option<usize> {
        let first = self.part.child("step").unwrap_or(&self.part);
        Some(Scaler::restore(first.find("scaler")?).ok()?.width())
            .filter(|_| self.task() == Task::Table)
    }

    /// The speaker model within, if it is one.
    pub fn speakers(&self) -> Option<&SpeakerModel> {
        self.speakers.as_deref()
    }

    /// What it classifies.
    pub fn task(&self) -> Task {
        match (
            self.sample_rate(),
            self.part.find("segment_pooling").or(self.part.find("phone_frames")),
        ) {
            (None, _) => Task::Table,
            _ if self.speakers.is_some() => Task::Speakers,
            (Some(_), Some(_)) => Task::Phones,
            (Some(_), None) => Task::Voice,
        }
    }

    /// Applies the steps before the classifier, and returns what the classifier would see.
    ///
    /// # Errors
    /// If the input is of another kind or width than the model takes, or cannot be read.
    pub fn front_end<'a>(&self, input: Input<'a>) -> Result<Input<'a>> {
        Ok(self.prepare(input, &mut Workspace::threaded())?.0)
    }

    /// What the classifier sees, and the form of it that takes that.
    fn prepare<'a>(
        &self,
        input: Input<'a>,
        workspace: &mut Workspace,
    ) -> Result<(Input<'a>, &Scorer)> {
        let input = self.steps.iter().try_fold(input, |input, step| step(input, workspace))?;
        let scorer = &*self.scorers[usize::from(!matches!(input, Input::Rows(_)))];
        Ok((input, scorer))
    }

    /// The classifier alone, which takes the output of [`front_end`](Self::front_end).
    #[must_use]
    pub fn back_end(&self) -> Self {
        Self { steps: Vec::new(), ..self.clone() }
    }
}

impl<K: InputKind> Model<K> for AnyModel {
    fn class_count(&self) -> usize {
        self.scorers[0].class_count()
    }

    fn scores(&self, x: K::Batch<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        if scores.is_empty() {
            return Ok(());
        }
        let (input, scorer) = self.prepare(K::wrap(x), workspace)?;
        scorer.scores(input, scores, workspace)
    }

    fn score_columns(
        &self,
        x: K::Batch<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let (input, scorer) = self.prepare(K::wrap(x), workspace)?;
        scorer.score_columns(input, tile, workspace)
    }
}

impl Persist for AnyModel {
    fn store(&self) -> Result<Part> {
        Ok(Part::clone(&self.part))
    }

    fn restore(part: &Part) -> Result<Self> {
        let (mut steps, mut rest) = (Vec::new(), part);
        while rest.kind() == "pipeline" {
            steps.push(restore_step(rest.child("step")?)?);
            rest = rest.child("rest")?;
        }
        let speakers = (rest.kind() == "speakers")
            .then(|| SpeakerModel::restore(rest).map(Arc::new))
            .transpose()?;
        let scorers = match &speakers {
            Some(model) => [erased(model.clone()), erased(model.clone())],
            None => restore_scorer(rest)?,
        };
        Ok(Self { steps, scorers, speakers, part: Arc::new(part.clone()) })
    }
}

impl fmt::Debug for AnyModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.part.fmt(f)
    }
}
