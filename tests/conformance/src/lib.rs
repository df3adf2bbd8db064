//! The conformance suite, which every Granum backend must pass.
//!
//! A test binary with `harness = false` adds its backends to a [`Suite`] and runs it. Tests are
//! named `backend::module::test`. If a backend is unavailable, all its tests fail.
//!
//! The modules are added in the order in which a new backend would come to pass them:
//!
//! | Module | What it tests |
//! |---|---|
//! | `memory` | Instances, allocation, copies and guards, without any kernel |
//! | `kernels` | Launches, arithmetic, reductions, bounds checks and the order of operations |
//! | `language` | The Rust constructs that a kernel may use |
//! | `spaces` | Subviews, `DualView`s, imported memory, tool hooks and finalization |
//! | `patterns` | Policies, reducers, scans, atomics, teams and graphs |
//! | `faults` | What the error of a kernel says, and which thread receives it |
//! | `examples` | The example programs of the `granum` crate |
//! | `attacks` | Attempts to break the safety contract from safe code |
//! | `patterns` (libraries) | Work graphs, task pools, sorting and binning |
//! | `containers` | Lists, bitsets and hash maps |
//! | `large`, `soak` | Very large Views and a long stress test, both ignored by default |
//!
//! In the names of tests, a *miss* is an out-of-bounds index, a *box* is a multidimensional range,
//! a *round* is an iteration of a loop, and *refused* means rejected with an error.

/// Builds a list of test cases from functions that all have the same generic parameters. Each case
/// is named after its module and its function.
macro_rules! cases {
    ($generics:tt: $($test:ident),* $(,)?) => {
        vec![$(crate::harness::Case::new(module_path!(), stringify!($test), cases!(@instance $test $generics))),*]
    };
    (@instance $test:ident [$($generic:ty),*]) => { $test::<$($generic),*> };
}

mod attacks;
mod containers;
mod examples;
mod faults;
mod harness;
mod kernels;
mod language;
mod large;
mod memory;
mod patterns;
mod soak;
mod spaces;
mod support;

pub use harness::{BackendTests, Suite};
