//! Compares a benchmark's result with what plain Rust computes on the host.

use anyhow::{Result, ensure};
use granum::{ConstView, MemorySpace};

/// The tolerance, which is absolute for values below 1 and relative for larger ones. It allows for
/// fused multiply-adds and for a different order of summation.
const TOLERANCE: f64 = 1e-9;

/// Fails unless `found` is within the tolerance of `expected`.
pub(super) fn value(found: f64, expected: f64) -> Result<()> {
    ensure!(agree(found, expected), "the result is {found}, but should be {expected}");
    Ok(())
}

/// Checks every element of `view`. `expected` receives the element's linear index in row-major
/// order.
pub(super) fn elements<const R: usize>(
    view: &ConstView<f64, R, impl MemorySpace>,
    expected: impl Fn(usize) -> f64,
) -> Result<()> {
    for (index, found) in view.to_vec()?.into_iter().enumerate() {
        let label = view.label();
        let expected = expected(index);
        ensure!(agree(found, expected), "element {index} of {label:?} is {found}, not {expected}");
    }
    Ok(())
}

fn agree(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= TOLERANCE * expected.abs().max(1.0)
}

#[cfg(test)]
mod tests {
    use granum::{HostSpace, View};

    use super::*;

    #[test]
    fn a_wrong_element_or_nan_fails_the_check() {
        let view = View::<f64, 1, HostSpace>::from_slice("a", &[0.0, 1.0, 2.5]).unwrap();
        let error = elements(&view, |index| index as f64).unwrap_err();
        assert_eq!(error.to_string(), "element 2 of \"a\" is 2.5, not 2");
        assert!(value(f64::NAN, 1.0).is_err());
    }
}
