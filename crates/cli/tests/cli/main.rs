//! The command line, run as a process.

mod phones;
mod real_data;
mod support;
mod tables;
