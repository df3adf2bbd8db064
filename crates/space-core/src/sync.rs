//! The synchronisation types of the code that is model-checked. The tests in `tests/models` compile
//! that code a second time, with loom's types in place of these.

pub(crate) use std::sync::atomic;

pub(crate) use parking_lot::{Condvar, Mutex};
