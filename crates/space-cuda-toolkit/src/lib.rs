//! Checks that a CUDA toolkit can be found before Granum's CUDA backend is built. The crate has no
//! API, because its build script does all the work.
//!
//! The backend uses the `cust` crate, whose build script panics if it finds no toolkit, without
//! saying how to specify one. This crate fails earlier, with a message that does. It has no
//! dependencies, so that Cargo can run its check first.
