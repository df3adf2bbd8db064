//! An empty crate that unifies Cargo features across the workspace's builds.
//!
//! Granum's optional dependencies enable extra features in crates that everything else is built on.
//! This crate's manifest enables those features in every `--workspace` build, so that builds with
//! and without the optional dependencies share one compilation of those crates.
