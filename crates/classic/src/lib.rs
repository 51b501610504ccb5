//! Linear discriminant analysis, its MIDA-style refinement, and nearest neighbours.

mod frame_projection;
mod kd_tree;
mod knn;
mod lda;
mod mida;
mod projection;
mod scatter;

pub use frame_projection::FrameProjection;
pub use knn::{Knn, KnnModel};
pub use lda::{Lda, LdaModel};
pub use projection::{LdaProjection, Projection};
