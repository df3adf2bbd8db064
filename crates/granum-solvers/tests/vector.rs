//! Vector operations.

use granum::Complex;
use granum::prelude::*;
use granum_solvers::Error;
use granum_solvers::vector::*;

fn view<T: Element>(label: &str, values: &[T]) -> View<T, 1, HostSpace> {
    View::from_slice(label, values).unwrap()
}

#[test]
fn operations_give_what_arithmetic_does() {
    let exec = Threads::new().unwrap();
    let x = view("x", &[1.0, 2.0, 3.0]);
    let mut y = view("y", &[4.0, 5.0, 6.0]);
    assert_eq!(dot(&exec, &x, &y).unwrap(), 32.0);
    axpy(&exec, 2.0, &x, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [6.0, 9.0, 12.0]);
    axpby(&exec, 3.0, &x, -2.0, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [-9.0, -12.0, -15.0]);
    scale(&exec, 0.5, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [-4.5, -6.0, -7.5]);
}

#[test]
fn unequal_lengths_are_errors_that_write_nothing() {
    let exec = Serial::new().unwrap();
    let x = view("x", &[1.0; 2]);
    let mut y = view("y", &[1.0; 3]);
    let error = axpy(&exec, 2.0, &x, &mut y).unwrap_err();
    assert_eq!(error.to_string(), "axpy needs 2 elements in \"y\", which has 3");
    assert!(axpby(&exec, 2.0, &x, 2.0, &mut y).is_err() && dot(&exec, &x, &y).is_err());
    assert_eq!(y.to_vec().unwrap(), [1.0; 3]);
}

#[test]
fn a_norm_survives_squares_that_are_out_of_range() {
    let exec = Serial::new().unwrap();
    for unit in [1.0, 2f64.powi(1000), 2f64.powi(-530), f64::from_bits(1)] {
        assert_eq!(norm(&exec, &view("x", &[3.0 * unit, -4.0 * unit])).unwrap(), 5.0 * unit);
    }
    for unit in [2f32.powi(100), 2f32.powi(-100)] {
        assert_eq!(norm(&exec, &view("x", &[3.0 * unit, -4.0 * unit])).unwrap(), 5.0 * unit);
    }
}

#[test]
fn a_norm_is_zero_infinite_or_nan_as_its_elements_are() {
    let norm = |values: &[f64]| norm(&Serial::new().unwrap(), &view("x", values)).unwrap();
    assert_eq!([norm(&[]), norm(&[0.0]), norm(&[1.0, f64::LOWEST])], [0.0, 0.0, f64::INFINITY]);
    assert!(norm(&[0.0, f64::NAN]).is_nan());
}

#[test]
fn fused_forms_give_what_their_parts_do_and_conjugate_the_first_vector() -> Result<(), Error> {
    let exec = Threads::new()?;
    let z = Complex::<f64>::new;
    let x = view("x", &[z(0.0, 3.0), z(4.0, 0.0)]);
    let mut y = view("y", &[z(1.0, 0.0), z(0.0, 1.0)]);
    let mut one = exec.new_view("one", [])?;
    let mut two = exec.new_view("two", [])?;
    assert_eq!((dot(&exec, &x, &y)?, norm(&exec, &x)?), (z(0.0, 1.0), 5.0));
    dot_and_square_into(&exec, &x, &y, &mut two)?;
    assert_eq!(two.value()?, [z(0.0, 1.0), z(25.0, 0.0)]);

    let same = y.clone();
    axpy_dot_into(&exec, z(0.0, 1.0), &x, &mut y, &same, &mut one)?;
    assert_eq!((y.to_vec()?, one.value()?), (vec![z(-2.0, 0.0), z(0.0, 5.0)], z(29.0, 0.0)));
    multiply(&exec, &x, &same, &mut y)?;
    waxpby(&exec, z(2.0, 0.0), &x, z(0.5, 0.0), &same, &mut y)?;
    assert_eq!(y.to_vec()?, [z(0.0, 3.0), z(8.0, 10.0)]);
    Ok(())
}

#[test]
fn several_vectors_are_taken_at_once() -> Result<(), Error> {
    let exec = Threads::new()?;
    for count in [0, 1, 8, 11] {
        let rows: Vec<_> = (0..count).flat_map(|k| [1.0, k as f64]).collect();
        let vectors = View::builder("rows", [count, 2]).layout(Layout::Left).copied_from(&rows)?;
        let mut x = view("x", &[100.0, 1.0]);
        let mut products = exec.new_view("products", count)?;
        multi_dot(&exec, &vectors, &x, &mut products)?;
        assert!(products.to_vec()?.into_iter().eq((0..count).map(|k| 100.0 + k as f64)));
        multi_axpy(&exec, -2.0, &view("ones", &vec![1.0; count]), &vectors, &mut x)?;
        let count = count as f64;
        assert_eq!(x.to_vec()?, [100.0 - 2.0 * count, 1.0 - count * (count - 1.0)]);
    }
    Ok(())
}

#[test]
fn a_vector_whose_factor_is_zero_is_not_read() {
    let exec = Threads::new().unwrap();
    let x = exec.view_from_slice("x", &[1.0, 2.0]).unwrap();
    let mut y = exec.view_from_slice("y", &[f64::NAN, f64::INFINITY]).unwrap();
    let mut w = exec.new_view("w", 2).unwrap();
    waxpby(&exec, 3.0, &x, 0.0, &y, &mut w).unwrap();
    axpby(&exec, 2.0, &x, 0.0, &mut y).unwrap();
    assert_eq!([y.to_vec().unwrap(), w.to_vec().unwrap()], [[2.0, 4.0], [3.0, 6.0]]);
}
