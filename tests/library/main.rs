//! The library as a dependent sees it. One binary keeps the build short.

mod contract;
mod features;
mod hard_data;
mod mixtures;
mod model_file;
mod paper;
mod readers;
mod references;
mod speakers;
mod support;
mod timit;
