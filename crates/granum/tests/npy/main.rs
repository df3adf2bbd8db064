//! Saves Views to `.npy` files and loads them back.

mod bad_files;
mod numpy;
mod saving;

/// The result of a test, whose errors come from Granum or from the file system.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
