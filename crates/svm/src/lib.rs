//! Support vector classification (C-SVC) by sequential minimal optimisation.

mod cache;
mod decomposition;
mod estimator;
mod model;
mod smo;

pub use estimator::Svm;
pub use model::SvmModel;
