//! One-versus-one and one-versus-all.

use phonara_core::{
    Contest, Context, Error, Estimator, Model, Part, Persist, Report, Result, Row, Rows, Targets,
    Workspace, require,
};
use phonara_math::parallel;

use crate::Coupling;

/// One-versus-one takes at most this many classes, which make half a million pairs.
const MAX_CLASSES: usize = 1000;
/// Log-odds held at once while predicting.
const LOG_ODDS: usize = 1 << 21;

/// One model for each pair of classes, and a rule that couples their probabilities.
#[derive(Clone, Debug)]
#[must_use]
pub struct OneVsOne<E> {
    estimator: E,
    coupling: Coupling,
}

impl<E> OneVsOne<E> {
    /// Coupled by Price's rule.
    pub fn new(estimator: E) -> Self {
        Self { estimator, coupling: Coupling::default() }
    }

    /// The coupling rule.
    pub fn coupling(self, coupling: Coupling) -> Self {
        Self { coupling, ..self }
    }
}

/// One model for each class against the rest. Their probabilities are scaled to sum to one.
#[derive(Clone, Debug)]
pub struct OneVsAll<E>(pub E);

impl<E> OneVsAll<E> {
    /// Wraps a two-class estimator.
    pub fn new(estimator: E) -> Self {
        Self(estimator)
    }
}

/// A fitted [`OneVsOne`] or [`OneVsAll`].
#[derive(Clone, Debug)]
pub struct Coupled<M> {
    /// One two-class model for each contest, or one model that gives the log-odds of them all.
    models: Vec<M>,
    joint: bool,
    /// `None` for one-versus-all.
    coupling: Option<Coupling>,
    class_count: usize,
}

/// The contests of one-versus-one.
///
/// # Errors
/// If there are fewer than 2 or more than 1,000 classes.
pub fn pairs(classes: usize) -> Result<Vec<Contest>> {
    if !(2..=MAX_CLASSES).contains(&classes) {
        return Err(Error::data(format!(
            "pairwise models take 2 to {MAX_CLASSES} classes, not {classes}"
        )));
    }
    Ok(Contest::pairs(classes).collect())
}

fn contests(classes: usize, coupling: Option<Coupling>) -> Result<Vec<Contest>> {
    require::within("classes", classes, 2..=phonara_core::MAX_CLASSES)?;
    if coupling.is_some() { pairs(classes) } else { Ok(Contest::against_all(classes).collect()) }
}

fn fit<E: Estimator<Row>>(
    estimator: &E,
    coupling: Option<Coupling>,
    x: &Rows<'_>,
    y: &Targets,
    context: &Context<'_>,
) -> Result<(Coupled<E::Model>, Report)> {
    let (contests, class_count) = (contests(y.class_count, coupling)?, y.class_count);
    if let Some((model, report)) = estimator.fit_contests(x, y, &contests, context)? {
        return Ok((Coupled { models: vec![model], joint: true, coupling, class_count }, report));
    }
    let fits = parallel::try_map(contests.iter().enumerate(), |(index, contest), _| {
        context.advance("pairs", index, Some(contests.len()))?;
        let (samples, targets) = contest.restrict(y);
        estimator.fit_classes(x.select(&samples), &targets, &context.for_one_thread())
    })?;
    let (models, reports): (Vec<_>, Vec<_>) = fits.into_iter().unzip();
    Ok((Coupled { models, joint: false, coupling, class_count }, Report::of_parts(&reports)))
}

impl<E: Estimator<Row>> Estimator<Row> for OneVsOne<E> {
    type Model = Coupled<E::Model>;

    fn fit_classes(
        &self,
        x: Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Report)> {
        fit(&self.estimator, Some(self.coupling), &x, y, context)
    }
}

impl<E: Estimator<Row>> Estimator<Row> for OneVsAll<E> {
    type Model = Coupled<E::Model>;

    fn fit_classes(
        &self,
        x: Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Report)> {
        fit(&self.0, None, &x, y, context)
    }
}

/// Fills `scores` from the log-odds of contests, which `log_odds` writes for some rows at a time.
///
/// Without a `coupling`, the contests are those of one-versus-all.
pub fn couple_rows(
    coupling: Option<Coupling>,
    classes: usize,
    x: &Rows<'_>,
    scores: &mut [f64],
    workspace: &mut Workspace,
    log_odds: impl Fn(Rows<'_>, &mut [f64], &mut Workspace) -> Result<()>,
) -> Result<()> {
    let contests = if coupling.is_some() { classes * (classes - 1) / 2 } else { classes };
    let chunk = (LOG_ODDS / contests).max(128) / 128 * 128;
    for (rows, scores) in parallel::blocks(x.nrows(), chunk).zip(scores.chunks_mut(chunk * classes))
    {
        let mut odds = workspace.scratch().take::<f64>(rows.len(), contests);
        log_odds(x.range(rows), odds.as_mut_slice(), workspace)?;
        workspace.for_each_block(scores, classes, |rows, scores, scratch| {
            for (row, scores) in rows.zip(scores.chunks_mut(classes)) {
                match coupling {
                    Some(rule) if phonara_math::all_finite(odds.row(row)) => {
                        rule.couple(odds.row(row), scores, scratch)
                    }
                    Some(_) => scores.fill(f64::NAN),
                    None => scores
                        .iter_mut()
                        .zip(odds.row(row))
                        .for_each(|(score, f)| *score = f.min(0.0) - (-f.abs()).exp().ln_1p()),
                }
            }
        });
        workspace.scratch().give(odds);
    }
    Ok(())
}

impl<M: Model<Row>> Coupled<M> {
    fn log_odds(&self, x: Rows<'_>, odds: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        if self.joint {
            return self.models[0].scores(x, odds, workspace);
        }
        let mut pair = workspace.scratch().take::<f64>(x.nrows(), 2);
        for (contest, model) in self.models.iter().enumerate() {
            model.scores(x.clone(), pair.as_mut_slice(), workspace)?;
            odds.chunks_mut(self.models.len())
                .zip(pair.iter_rows())
                .for_each(|(odds, pair)| odds[contest] = pair[0] - pair[1]);
        }
        workspace.scratch().give(pair);
        Ok(())
    }
}

impl<M: Model<Row>> Model<Row> for Coupled<M> {
    fn class_count(&self) -> usize {
        self.class_count
    }

    fn scores(&self, x: Rows<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        couple_rows(self.coupling, self.class_count, &x, scores, workspace, |x, odds, workspace| {
            self.log_odds(x, odds, workspace)
        })
    }
}

impl<M: Model<Row> + Persist> Persist for Coupled<M> {
    fn store(&self) -> Result<Part> {
        let part = Part::new("coupled")
            .with_setting("coupling", &self.coupling)?
            .with_setting("joint", &self.joint)?;
        part.with_setting("classes", &self.class_count)?.with_part("models", &self.models)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("coupled")?;
        let model = Self {
            models: part.part("models")?,
            joint: part.setting("joint")?,
            coupling: part.setting("coupling")?,
            class_count: part.setting("classes")?,
        };
        let contests = contests(model.class_count, model.coupling)?.len();
        let (count, outputs) = if model.joint { (1, contests) } else { (contests, 2) };
        part.require(
            model.models.len() == count
                && model.models.iter().all(|model| model.class_count() == outputs),
            "models",
        )?;
        Ok(model)
    }
}
