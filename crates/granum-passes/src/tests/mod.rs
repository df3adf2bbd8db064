//! The tests of the passes. Most show a kernel in the [text form](crate::text) before and after one.

mod text;
mod verifier;

use granum_ir::{Aliasing, Kernel, Variant, ViewFacts};

use crate::text::parse;
use crate::verifier::verify;

/// A well-formed kernel.
#[track_caller]
fn kernel(text: &str) -> Kernel {
    let kernel = parse(text);
    assert_eq!(verify(&kernel), Ok(()));
    kernel
}

/// A narrow variant in which no View overlaps another, and none is known to cover the items.
fn variant_of(kernel: &Kernel) -> Variant {
    let facts = ViewFacts {
        unit_stride: None,
        covered: false,
        aliasing: Aliasing::None,
        scratch: None,
        private: false,
    };
    Variant {
        narrow: true,
        views: kernel.views.iter().map(|_| facts).collect(),
        ..Variant::default()
    }
}
