//! Suites whose net is inferred, and whose oracle is a sequential run.

mod correct;
mod faulty;
mod findings;
mod gate;
mod lossless;
mod overlapping;
