//! The tests that use the crate from outside, in one binary so that it is linked once.

mod allocations;
mod generated;
mod parsers;
mod simulation;
mod sweep;
mod world;
