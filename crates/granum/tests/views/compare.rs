//! Comparisons of Views and of their elements within a tolerance.

use granum::prelude::*;
use granum::{Comparable, Comparison, Complex, Tolerance, f16};

use crate::counting;

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

fn compare<T: Comparable>(actual: &[T], expected: &[T], tolerance: Tolerance) -> Comparison<T, 1> {
    let actual = ConstView::borrowed("x", actual).unwrap();
    actual.compare(&ConstView::borrowed("y", expected).unwrap(), tolerance).unwrap()
}

fn is_close<T: Comparable>(actual: T, expected: T, tolerance: Tolerance) -> bool {
    compare(&[actual], &[expected], tolerance).is_close()
}

#[test]
fn the_absolute_part_adds_to_a_fraction_of_the_expected_value() {
    let tolerance = Tolerance::relative(0.25).with_absolute(0.5);
    assert!(is_close(-10.5, -8.0, tolerance) && is_close(-5.5, -8.0, tolerance));
    assert!(!is_close(10.5f64.next_up(), 8.0, tolerance));
    assert!(!is_close(8.0, 5.5, tolerance));
    assert!(is_close(0.0, -0.0, Tolerance::EXACT));
    assert!(!is_close(5e-324, 0.0, Tolerance::relative(1e300)));
    assert!(is_close(f16::from_f32(1.5), f16::ONE, Tolerance::absolute(0.5)));
    assert!(!is_close(f16::from_f32(1.5), f16::ONE, Tolerance::absolute(0.49)));
}

#[test]
fn nans_and_infinities_are_close_only_to_their_like() {
    let loose = Tolerance::relative(1e300).with_absolute(1e300);
    let values = [1.0, INFINITY, -INFINITY, NAN];
    for (i, actual) in values.into_iter().enumerate() {
        for (j, expected) in values.into_iter().enumerate() {
            assert_eq!(is_close(actual, expected, loose), i == j && !actual.is_nan());
            assert_eq!(is_close(actual, expected, loose.with_equal_nans()), i == j);
        }
    }
}

#[test]
fn complex_numbers_are_as_far_apart_as_in_the_plane() {
    let expected = Complex::new(6.0, 8.0);
    let actual = expected + Complex::new(3.0, -4.0);
    assert!(is_close(actual, expected, Tolerance::relative(0.5)));
    assert!(!is_close(actual, expected, Tolerance::absolute(4.99)));
    assert!(!is_close(Complex::new(6.0, NAN), expected, Tolerance::absolute(1e9)));
    // The magnitude of this number overflows.
    let vast = Complex::new(f64::MAX, f64::MAX);
    assert!(!is_close(vast * 0.5, vast, Tolerance::relative(1e-9)));
    assert!(is_close(vast * (1.0 - 1e-12), vast, Tolerance::relative(1e-9)));
}

#[test]
fn integers_differ_even_where_their_floats_are_equal() {
    assert!(!is_close(i64::MAX, i64::MAX - 1, Tolerance::EXACT));
    assert!(!is_close(i64::MIN, i64::MAX, Tolerance::relative(1.5)));
}

#[test]
fn each_number_of_an_array_has_its_own_tolerance() {
    let tolerance = Tolerance::relative(0.01);
    assert!(is_close([1001.0, 1.001], [1000.0, 1.0], tolerance));
    assert!(!is_close([1001.0, 1.1], [1000.0, 1.0], tolerance));
    assert!(!is_close([NAN, 1.0], [1000.0, 1.0], tolerance));
}

#[test]
fn the_worst_element_exceeds_its_tolerance_by_the_largest_factor() {
    let worst = |actual: [f64; 3], tolerance| {
        compare(&actual, &[100.0, 1.0, 1.0], tolerance).worst().unwrap().index
    };
    assert_eq!(worst([110.0, 1.5, 1.5], Tolerance::relative(0.01)), [1]);
    assert_eq!(worst([110.0, 1.5, 1.5], Tolerance::relative(0.9)), [1]);
    assert_eq!(worst([101.0, 1.5, 3.0], Tolerance::EXACT), [2]);
    assert_eq!(worst([1e300, INFINITY, 1.0], Tolerance::EXACT), [1]);
    assert_eq!(worst([INFINITY, NAN, NAN], Tolerance::EXACT), [1]);
    assert!(compare::<f64>(&[], &[], Tolerance::EXACT).worst().is_none());
}

#[test]
fn a_comparison_prints_as_a_sentence() {
    let text =
        |actual: [f64; 2]| compare(&actual, &[1.0, 2.0], Tolerance::relative(0.01)).to_string();
    assert_eq!(text([1.0, 2.0]), r#""x" is close to "y""#);
    assert_eq!(
        text([1.0, 2.5]),
        "\"x\" differs from \"y\" in 1 of 2 elements; the worst, at [1], is 2.5 instead of 2.0, \
         which is 5.00e-1 away where 2.00e-2 is allowed"
    );
}

#[test]
fn a_large_view_is_compared_to_its_end() -> Result<()> {
    let expected = counting([2, 1_100_000], Layout::Right)?;
    let mut a = counting([2, 1_100_000], Layout::Right)?;
    a.write()?[[0, 5]] += 1;
    a.write()?[[1, 1_099_999]] += 2;
    let comparison = a.compare(&expected, Tolerance::EXACT)?;
    assert_eq!(comparison.mismatches(), 2);
    assert_eq!(comparison.worst().unwrap().index, [1, 1_099_999]);
    Ok(())
}

#[test]
fn other_extents_and_bad_tolerances_are_errors() -> Result<()> {
    let a = counting([2, 3], Layout::Right)?;
    assert_eq!(
        a.compare(&a.transpose(), Tolerance::EXACT).unwrap_err().to_string(),
        r#""a": cannot compare its extents [2, 3] with those of "a", which are [3, 2]"#
    );
    assert_eq!(
        a.compare(&a, Tolerance::relative(-1e-9)).unwrap_err().to_string(),
        r#"the relative tolerance is "-1e-9", but must be finite and not negative"#
    );
    assert!([NAN, INFINITY].iter().all(|bad| a.compare(&a, Tolerance::absolute(*bad)).is_err()));
    Ok(())
}
