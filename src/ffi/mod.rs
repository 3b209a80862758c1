//! The C ABI, with a file for each handle. The comments on exported items become `include/forebay.h`.
//!
//! Every `unsafe fn` here relies on the contract at the top of that header: a pointer is NULL, or valid for what its
//! type and documentation say.

#![allow(non_camel_case_types)]

mod alter;
mod args;
mod arrow_check;
mod arrow_in;
mod arrow_out;
mod call;
mod catalog;
mod committer;
mod credentials;
mod engine;
mod error;
mod files;
mod filter;
mod follower;
mod handle;
mod lookup;
mod monitor;
mod packing;
mod plan;
mod references;
mod results;
mod routing;
mod scan;
mod table;
mod upkeep;
mod writer;
