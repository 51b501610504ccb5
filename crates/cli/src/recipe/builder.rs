//! From training options to an estimator.

use std::cell::RefCell;

use phonara::io::Reader;
use phonara::prelude::*;
use phonara::tasks::speakers::Method;
use phonara::tasks::{AnyEstimator, InputKind, Task};
use phonara::{Persist, Row};

use super::Recipe;
use super::names::{FrontEndName, KernelName, ModelName, SchemeName, SelectionName};
use crate::data::Data;
use crate::failure::Failure;

/// Applies each option that was given to the setter of the same name, and marks it as used.
macro_rules! configure {
    ($builder:expr, $estimator:expr, $($option:ident),*) => {{
        let mut estimator = $estimator;
        $(if let Some(value) = $builder.take(|left| &mut left.$option) {
            estimator = estimator.$option(value.into());
        })*
        estimator
    }};
}

/// Builds an estimator, taking each option that it uses out of `left`.
pub struct Builder {
    left: RefCell<Recipe>,
    standardize: bool,
    calibrate: bool,
    seed: u64,
}

impl Builder {
    pub fn new(recipe: Recipe) -> Self {
        let shared = &recipe.shared;
        Self {
            standardize: !shared.no_standardize,
            calibrate: !shared.no_calibration,
            seed: shared.seed,
            left: RefCell::new(recipe),
        }
    }

    pub fn unused(self) -> Recipe {
        self.left.into_inner()
    }

    fn take<T>(&self, option: impl FnOnce(&mut Recipe) -> &mut Option<T>) -> Option<T> {
        option(&mut self.left.borrow_mut()).take()
    }

    fn kernel(&self) -> Kernel {
        let gamma = || self.take(|left| &mut left.gamma);
        match self.take(|left| &mut left.kernel).unwrap_or(KernelName::Rbf) {
            KernelName::Rbf => Kernel::Rbf { gamma: gamma() },
            KernelName::Linear => Kernel::Linear,
            KernelName::Poly => Kernel::Polynomial {
                degree: self.take(|left| &mut left.degree).unwrap_or(3),
                gamma: gamma(),
                offset: 1.0,
            },
        }
    }

    fn class_weights(&self) -> ClassWeights {
        self.take(|left| &mut left.balance)
            .map_or(ClassWeights::Uniform, |_| ClassWeights::Balanced)
    }

    fn gmm(&self) -> GmmClassifier {
        let gmm = GmmClassifier::new(self.take(|left| &mut left.components).unwrap_or(8));
        configure!(
            self,
            gmm.standardize(self.standardize).calibrate(self.calibrate).seed(self.seed),
            max_iterations,
            tolerance
        )
    }

    fn mlp(&self) -> Mlp {
        let mlp = self
            .take(|left| &mut left.hidden)
            .map_or_else(Mlp::default, Mlp::new)
            .class_weights(self.class_weights());
        configure!(
            self,
            mlp.standardize(self.standardize).calibrate(self.calibrate).seed(self.seed),
            epochs,
            batch_size
        )
    }

    fn hmm(&self) -> Hmm {
        configure!(self, Hmm::default().calibrate(self.calibrate).seed(self.seed), components)
    }

    fn klr(&self) -> Klr {
        let klr = Klr::new(self.kernel())
            .class_weights(self.class_weights())
            .standardize(self.standardize)
            .calibrate(self.calibrate)
            .seed(self.seed);
        let is_learned = self.left.borrow().selection == Some(SelectionName::Learned);
        let klr = configure!(self, klr, landmarks, selection);
        match is_learned {
            true => configure!(self, klr, rank, epochs, batch_size),
            false => {
                configure!(self, klr, penalty, solver, reference_class, max_iterations, tolerance)
            }
        }
    }

    fn lr(&self) -> LogisticRegression {
        let lr = LogisticRegression::new()
            .class_weights(self.class_weights())
            .standardize(self.standardize);
        configure!(self, lr, penalty, solver, reference_class, max_iterations, tolerance)
    }

    /// A many-class estimator, under the scheme that was asked for.
    fn with_scheme(
        &self,
        estimator: impl Estimator<Row, Model: Persist> + Send + 'static,
    ) -> AnyEstimator {
        match self.take(|left| &mut left.scheme).unwrap_or(SchemeName::Multinomial) {
            SchemeName::Multinomial => AnyEstimator::new(estimator),
            SchemeName::Ovo => {
                AnyEstimator::new(configure!(self, OneVsOne::new(estimator), coupling))
            }
            SchemeName::Ova => AnyEstimator::new(OneVsAll::new(estimator)),
        }
    }

    fn svm(&self) -> AnyEstimator {
        let svm = Svm::new(self.kernel())
            .class_weights(self.class_weights())
            .standardize(self.standardize)
            .calibrate(self.calibrate)
            .seed(self.seed);
        let svm = configure!(self, svm, cost, max_iterations, tolerance);
        let scheme =
            self.left.borrow_mut().scheme.take_if(|scheme| *scheme != SchemeName::Multinomial);
        match scheme {
            Some(SchemeName::Ova) => AnyEstimator::new(OneVsAll::new(svm)),
            _ => AnyEstimator::new(configure!(self, svm, coupling)),
        }
    }

    /// A classifier of rows.
    fn classifier(&self, model: ModelName) -> Option<AnyEstimator> {
        Some(match model {
            ModelName::Klr => self.with_scheme(self.klr()),
            ModelName::Lr => self.with_scheme(self.lr()),
            ModelName::Svm => self.svm(),
            ModelName::Lda => self.with_scheme(configure!(
                self,
                Lda::new().standardize(self.standardize),
                shrinkage
            )),
            ModelName::Knn => self.with_scheme(
                Knn::new(self.take(|left| &mut left.neighbors).unwrap_or(5))
                    .standardize(self.standardize),
            ),
            ModelName::Gmm => self.with_scheme(self.gmm()),
            ModelName::Mlp => self.with_scheme(self.mlp()),
            ModelName::Ubm | ModelName::Hmm | ModelName::Hybrid => return None,
        })
    }

    /// Landmarks are learned unless an option asks for the convex model.
    pub fn phones(&self, model: ModelName) -> Option<AnyEstimator> {
        if model == ModelName::Hmm {
            return Some(AnyEstimator::new(pipeline![phones::PhoneFrames::default(), self.hmm()]));
        }
        let left = self.left.borrow().clone();
        let is_one_rbf_model = model == ModelName::Klr
            && left.kernel.is_none_or(|kernel| kernel == KernelName::Rbf)
            && left.scheme.is_none_or(|scheme| scheme == SchemeName::Multinomial);
        let is_convex = left.gamma.or(left.penalty).or(left.tolerance).is_some()
            || left.solver.is_some()
            || left.reference_class.is_some()
            || left.max_iterations.is_some();
        let selection =
            left.selection.or((is_one_rbf_model && !is_convex).then_some(SelectionName::Learned));
        self.left.borrow_mut().selection = selection;
        let is_learned = selection == Some(SelectionName::Learned);
        Some(
            match self.take(|left| &mut left.front_end).unwrap_or(if is_learned {
                FrontEndName::Context
            } else {
                FrontEndName::Paper
            }) {
                FrontEndName::Paper => AnyEstimator::new(phones::paper(self.classifier(model)?)),
                FrontEndName::Lda => {
                    let frames = phones::PhoneFrames {
                        projection: FrameProjection::lda(36),
                        ..Default::default()
                    };
                    AnyEstimator::new(pipeline![
                        frames,
                        SegmentPooling::default(),
                        self.classifier(model)?
                    ])
                }
                FrontEndName::Context if is_learned && is_one_rbf_model => {
                    self.take(|left| &mut left.scheme);
                    AnyEstimator::new(phones::Phones::new(self.klr()))
                }
                FrontEndName::Context => AnyEstimator::new(pipeline![
                    phones::PhoneVectors::default(),
                    self.classifier(model)?
                ]),
            },
        )
    }

    /// Every model weights the classes equally.
    pub fn voice(&self, model: ModelName) -> Option<AnyEstimator> {
        let weighs_classes =
            matches!(model, ModelName::Klr | ModelName::Lr | ModelName::Svm | ModelName::Mlp);
        self.left.borrow_mut().balance = weighs_classes.then_some(true);
        let has_penalty = self.left.borrow().penalty.is_some();
        let classifier = match model {
            ModelName::Lr if !has_penalty => {
                self.with_scheme(voice::tuned_penalty(self.lr()).seed(self.seed))
            }
            _ if weighs_classes => self.classifier(model)?,
            _ => AnyEstimator::new::<Row>(voice::EqualClasses(self.classifier(model)?)),
        };
        Some(AnyEstimator::new(voice::with_classifier(classifier)))
    }

    /// Mixtures and perceptrons take sequences frame by frame. The models of rows take them pooled.
    pub fn table(&self, model: ModelName) -> Option<AnyEstimator> {
        let has_scheme = self.left.borrow().scheme.is_some();
        Some(match model {
            ModelName::Gmm if !has_scheme => rows_or_frames(self.gmm()),
            ModelName::Mlp if !has_scheme => rows_or_frames(self.mlp()),
            ModelName::Hmm => AnyEstimator::new(self.hmm()),
            _ => {
                let is_plain = {
                    let left = self.left.borrow();
                    left.model.is_none()
                        && left.first_given().is_none()
                        && self.standardize
                        && self.calibrate
                };
                let rows = if is_plain {
                    AnyEstimator::new(tables::Tables { seed: self.seed })
                } else {
                    self.classifier(model)?
                };
                rows.clone()
                    .or_for_sequences(AnyEstimator::new(pipeline![SegmentPooling::default(), rows]))
            }
        })
    }

    pub fn speakers(
        &self,
        model: ModelName,
        reader: &Reader,
    ) -> Result<Option<AnyEstimator>, Failure> {
        let method = match model {
            ModelName::Gmm => Method::Gmm,
            ModelName::Ubm => Method::Ubm,
            ModelName::Mlp => Method::Mlp,
            ModelName::Hybrid => Method::Hybrid,
            _ => return Ok(None),
        };
        let mut speakers = configure!(
            self,
            Speakers::new(method).calibrate(self.calibrate).seed(self.seed),
            false_accept
        );
        if method != Method::Mlp {
            speakers = configure!(self, speakers, components);
        }
        if matches!(method, Method::Mlp | Method::Hybrid) {
            speakers = configure!(self, speakers, hidden, epochs);
        }
        if let Some(path) = self.take(|left| &mut left.shared.background) {
            let data = Data::read(Task::Speakers, &path, reader)?;
            speakers = speakers.background(Clip::unwrap(data.input.clone())?, data.labels()?);
        }
        Ok(Some(AnyEstimator::new(speakers)))
    }
}

fn rows_or_frames<E>(estimator: E) -> AnyEstimator
where
    E: Estimator<Row, Model: Persist>
        + Estimator<Sequence, Model: Persist>
        + Clone
        + Send
        + 'static,
{
    AnyEstimator::new::<Row>(estimator.clone())
        .or_for_sequences(AnyEstimator::new::<Sequence>(estimator))
}
