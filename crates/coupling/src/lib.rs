//! Many-class classifiers built from any two-class one.

mod rules;
mod schemes;

pub use rules::Coupling;
pub use schemes::{Coupled, OneVsAll, OneVsOne, couple_rows, pairs};
