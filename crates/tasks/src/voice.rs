//! Voice screening from a sustained vowel. It is a research tool, and gives no diagnosis.

use phonara_core::{
    ClassWeights, Clip, Context, Estimator, Kind, Part, Persist, Pipeline, Recordings, Report,
    Result, Row, Rows, Scaler, Targets, Transform, Transformer, pipeline,
};
use phonara_eval::Search;
use phonara_features::voice::{PitchRange, PitchTrack, VoiceMeasures};
use phonara_features::{Extractor, Mfcc, resample};
use phonara_logistic::LogisticRegression;
use phonara_math::Matrix;

use crate::analysis_rate;

const CEPSTRA: usize = 13;
const MEASURES: usize = 13;
/// The measures, then the means and deviations of the cepstra after the zeroth.
const VALUES: usize = MEASURES + 2 * (CEPSTRA - 1);

/// The voice front end followed by a classifier of rows, with each subject counted once.
pub type VoicePipeline<E> = EqualSubjects<Pipeline<VoiceFeatures, E>>;

/// The default voice model. Give each recording's subject as its group.
pub fn recommended() -> VoicePipeline<Search<LogisticRegression>> {
    with_classifier(tuned_penalty(LogisticRegression::new().class_weights(ClassWeights::Balanced)))
}

/// The voice front end followed by `classifier`.
pub fn with_classifier<E>(classifier: E) -> VoicePipeline<E> {
    EqualSubjects(pipeline![VoiceFeatures, classifier])
}

/// Chooses among strong penalties, since voice corpora are small and their measures noisy.
pub fn tuned_penalty(regression: LogisticRegression) -> Search<LogisticRegression> {
    Search::new(regression)
        .vary("penalty", [30.0, 100.0, 10.0, 1.0], LogisticRegression::penalty)
        .class_weights(ClassWeights::Balanced)
}

/// Divides each sample's weight by the size of its group, so that every subject counts once.
#[derive(Clone, Debug)]
pub struct EqualSubjects<E>(pub E);

impl<K: Kind, E: Estimator<K>> Estimator<K> for EqualSubjects<E> {
    type Model = E::Model;

    fn fit_classes(
        &self,
        x: K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(E::Model, Report)> {
        let mut equal = y.clone();
        for members in phonara_core::splits::group_members(y) {
            members.iter().for_each(|&sample| equal.weights[sample] /= members.len() as f64);
        }
        let (model, report) = self.0.fit_classes(x, &equal, context)?;
        Ok((model, if report.priors.is_empty() { report.with_priors(&equal) } else { report }))
    }
}

/// Gives every class the same total weight, for an estimator that has no such setting.
#[derive(Clone, Debug)]
pub struct EqualClasses<E>(pub E);

impl<K: Kind, E: Estimator<K>> Estimator<K> for EqualClasses<E> {
    type Model = E::Model;

    fn fit_classes(
        &self,
        x: K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(E::Model, Report)> {
        let equal = y.reweighted(&ClassWeights::Balanced)?;
        self.0
            .fit_classes(x, &equal, context)
            .map(|(model, report)| (model, report.with_priors(&equal)))
    }
}

/// The step from a recording to one row: the voice measures and cepstral statistics of its steady
/// vowel. A missing value becomes the training median, and a last column says how many are missing.
#[derive(Clone, Copy, Debug)]
pub struct VoiceFeatures;

/// Fitted [`VoiceFeatures`].
#[derive(Clone, Debug)]
pub struct VoiceFeatureMap {
    extractor: Extractor,
    medians: Vec<f64>,
}

type Values = Vec<Option<f64>>;

fn measure(extractor: &Extractor, samples: &[f32], rate: u32) -> Result<Values> {
    let (analysis_rate, range) = (extractor.framing().sample_rate, PitchRange::default());
    let mut clip = Clip::new(resample(samples, rate, analysis_rate)?.into_owned(), analysis_rate);
    let mut track = PitchTrack::of(&clip, range)?;
    if let Some(vowel) = track.steady_vowel() {
        (clip, track) =
            (Clip::new(clip.samples_in(vowel).to_vec(), analysis_rate), track.within(vowel));
    }
    let frames = extractor.sequence(&clip)?.frames;
    let (means, variances) =
        Scaler::moments(&frames.view().columns(1..CEPSTRA).into(), &vec![1.0; frames.nrows()])?;
    // Ratios span orders of magnitude, so all but decibels go on a log scale.
    let scaled = |(name, value): (&str, Option<f64>)| {
        value.map(|value| if name.ends_with("_db") { value } else { (value + 1e-5).ln() })
    };
    let cepstra =
        means.into_iter().chain(variances.iter().map(|variance| 0.5 * (variance + 1e-3).ln()));
    Ok(VoiceMeasures::along(&clip, &track)?
        .named()
        .into_iter()
        .map(scaled)
        .chain(cepstra.map(Some))
        .collect())
}

fn measure_all(
    extractor: &Extractor,
    x: &Recordings<'_, Clip>,
    context: &Context<'_>,
) -> Result<Vec<Values>> {
    x.map_signals(|index, signal, rate| {
        context.advance("features", index, Some(x.len()))?;
        measure(extractor, signal, rate)
    })
}

impl VoiceFeatureMap {
    fn rows(&self, measured: &[Values]) -> Rows<'static> {
        let missing =
            |values: &Values| values.iter().filter(|value| value.is_none()).count() as f64;
        Matrix::from_fn(measured.len(), VALUES + 1, |i, j| {
            measured[i]
                .get(j)
                .map_or_else(|| missing(&measured[i]), |value| value.unwrap_or(self.medians[j]))
        })
        .into()
    }
}

impl Transformer<Clip> for VoiceFeatures {
    type Fitted = VoiceFeatureMap;

    fn fit_step(
        &self,
        x: &Recordings<'_, Clip>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<VoiceFeatureMap> {
        Ok(self.fit_apply(x.clone(), y, context)?.0)
    }

    fn fit_apply<'a>(
        &self,
        x: <Clip as Kind>::Batch<'a>,
        _: &Targets,
        context: &Context<'_>,
    ) -> Result<(VoiceFeatureMap, Rows<'a>)> {
        let extractor = Mfcc::kaldi(analysis_rate(&x)?).plan()?;
        let measured = measure_all(&extractor, &x, context)?;
        let median = |column: usize| {
            let mut known: Vec<f64> = measured.iter().filter_map(|values| values[column]).collect();
            known.sort_unstable_by(f64::total_cmp);
            known.get(known.len() / 2).copied().unwrap_or_default()
        };
        let map = VoiceFeatureMap { extractor, medians: (0..VALUES).map(median).collect() };
        let rows = map.rows(&measured);
        Ok((map, rows))
    }
}

impl Transform<Clip> for VoiceFeatureMap {
    type Output = Row;

    fn apply<'a>(&self, x: <Clip as Kind>::Batch<'a>, context: &Context<'_>) -> Result<Rows<'a>> {
        Ok(self.rows(&measure_all(&self.extractor, &x, context)?))
    }
}

impl Persist for VoiceFeatureMap {
    fn store(&self) -> Result<Part> {
        Part::new("voice_features")
            .with_vector("medians", &self.medians)
            .with_part("extractor", &self.extractor)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("voice_features")?;
        let map = Self {
            extractor: part.part("extractor")?,
            medians: part.vector("medians", Some(VALUES))?,
        };
        part.require(map.extractor.extract(&[])?.ncols() == CEPSTRA, "cepstra")?;
        Ok(map)
    }
}
