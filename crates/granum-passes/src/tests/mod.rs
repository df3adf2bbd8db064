//! The tests of the passes. Most show a kernel in the [text form](crate::text) before and after a
//! pass. Those in [`random`] interpret random kernels before and after optimisation.

mod checks;
mod coarsening;
mod contraction;
mod convergence;
mod dead_code;
mod folding;
mod fusion;
mod intervals;
mod invariants;
mod known;
mod lowering;
mod merging;
mod narrowing;
mod numbering;
mod opacity;
mod order;
mod overwritten;
mod polynomials;
mod promotion;
mod proof;
mod random;
mod renaming;
mod reuse;
mod rounds;
mod scheduling;
mod selects;
mod steering;
mod switches;
mod teams;
mod text;
mod unrolling;
mod verifier;
mod walks;
mod wide;

use granum_ir::{Aliasing, Function, Kernel, Variant, ViewFacts};

use crate::text::parse;
use crate::verifier::verify;
use crate::{Input, each_function, to_text};

/// Parses a kernel, and asserts that it is well formed.
#[track_caller]
fn kernel(text: &str) -> Kernel {
    let kernel = parse(text);
    assert_eq!(verify(&kernel), Ok(()));
    kernel
}

/// Returns a variant with 32-bit offsets, in which no View overlaps another and no View is known to
/// contain every item's index.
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

/// Asserts that a kernel is well formed, and that its text from the first function on is `expected`.
/// Spaces and line breaks are ignored.
#[track_caller]
fn assert_functions(kernel: &Kernel, expected: &str) {
    assert_eq!(verify(kernel), Ok(()));
    let text = to_text(kernel);
    let functions: Vec<_> = text.lines().skip_while(|line| !line.ends_with('{')).collect();
    let found = functions.join("\n");
    let words = |text: &str| text.split_whitespace().collect::<String>();
    assert!(words(&found) == words(expected), "found\n{found}\nbut expected\n{expected}");
}

/// A pass over one function.
type Pass = fn(&mut Kernel, &mut Function, &Variant);

/// Asserts that `pass` rewrites the functions `before` into `after`. `declarations` declares their
/// Views, captures, index and variables.
#[track_caller]
fn assert_rewrites(pass: Pass, declarations: &str, before: &str, after: &str) {
    let mut kernel = kernel(&format!("{declarations} {before}"));
    let variant = variant_of(&kernel);
    each_function(&mut kernel, |kernel, function| pass(kernel, function, &variant));
    assert_functions(&kernel, after);
}

#[track_caller]
fn assert_keeps(pass: Pass, declarations: &str, functions: &str) {
    assert_rewrites(pass, declarations, functions, functions);
}

/// A launch whose items start at zero. All its Views have the same extent and origin, and all its
/// captured scalars have the same value.
#[derive(Clone, Copy, Debug)]
struct Numbers {
    last: i128,
    extent: i128,
    origin: i128,
    scalar: i128,
}

impl Numbers {
    fn fact(self, input: Input) -> i128 {
        match input {
            Input::First(_) => 0,
            Input::Last(_) => self.last,
            Input::Scalar(_) => self.scalar,
            Input::Extent(..) => self.extent,
            Input::Origin(..) => self.origin,
        }
    }
}
