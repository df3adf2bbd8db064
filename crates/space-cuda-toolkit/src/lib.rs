//! A check for the build of Granum's CUDA backend. It has no API: its build script does the work.
//!
//! The backend uses cust, whose build script looks for a CUDA toolkit and panics without saying how
//! to name one. This crate fails first, and says that. It has no dependencies, so that it can.
