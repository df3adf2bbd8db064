//! `ndarray` and `faer` share their memory with Views.

use granum_interop::{faer as matrices, ndarray as arrays};
use ndarray::{Array, Array2, ShapeBuilder, arr0, s};
use space_core::*;

fn numbered() -> Array2<i32> {
    Array::from_shape_fn((4, 6), |(i, j)| (10 * i + j) as i32)
}

#[test]
fn an_array_is_adopted_in_place_whatever_its_layout() -> Result<()> {
    let fortran = Array::from_shape_fn((4, 6).f(), |index| numbered()[index]);
    for (array, layout) in [
        (numbered(), Layout::Right),
        (fortran, Layout::Left),
        (numbered().slice_move(s![1.., 1..;2]), Layout::Strided),
    ] {
        let address = array.as_ptr();
        let expected = array.clone();
        let view = arrays::adopt("a", array)?;
        assert_eq!((view.as_ptr(), view.layout()), (address, layout));
        assert!(view.to_vec()?.iter().eq(&expected));
        assert_eq!(arrays::array(&view.read()?), expected);
    }
    assert_eq!(arrays::adopt("scalar", arr0(7))?.value()?, 7);
    Ok(())
}

#[test]
fn interleaved_borrows_write_only_their_own_elements() -> Result<()> {
    let mut array = numbered();
    let (even, odd) = array.multi_slice_mut((s![.., ..;2], s![.., 1..;2]));
    let mut even = arrays::borrow_mut("even", even)?;
    deep_copy(&mut even, &arrays::borrow("odd", odd.view())?)?;
    assert_eq!(array.row(2).to_vec(), [21, 21, 23, 23, 25, 25]);
    Ok(())
}

#[test]
fn a_guard_of_a_subview_is_an_array_and_a_matrix() -> Result<()> {
    let whole = View::<f64, 2, HostSpace>::new("whole", [3, 3])?;
    let mut corner = whole.subview((1.., 1..))?;
    arrays::array_mut(&mut corner.write()?).row_mut(0).fill(1.0);
    matrices::matrix_mut(&mut corner.write()?)[(1, 0)] = 2.0;
    assert_eq!(whole.to_vec()?, [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 2.0, 0.0]);
    let mut none = whole.subview((1..1, ..))?;
    assert_eq!(arrays::array_mut(&mut none.write()?).dim(), (0, 3));
    assert_eq!(matrices::matrix(&none.read()?).ncols(), 3);
    Ok(())
}

#[test]
fn a_matrix_keeps_its_address_and_its_padding() -> Result<()> {
    let mut matrix = faer::Mat::from_fn(3, 2, |i, j| (10 * i + j) as f64);
    let address = matrix.as_ptr();
    let padded = matrix.col_stride() as usize;
    assert_eq!(matrices::borrow("t", matrix.transpose())?.to_vec()?, [0., 10., 20., 1., 11., 21.]);
    matrices::borrow_mut("top", matrix.subrows_mut(0, 1))?.fill(-1.0)?;
    let view = matrices::adopt("m", matrix)?;
    assert_eq!((view.as_ptr(), view.strides()), (address, [1, padded]));
    assert_eq!(view.to_vec()?, [-1.0, -1.0, 10.0, 11.0, 20.0, 21.0]);
    assert!(matrices::adopt("empty", faer::Mat::<f64>::new())?.is_empty());
    Ok(())
}

#[test]
fn adopting_a_matrix_zeroes_the_gaps_between_its_columns() -> Result<()> {
    let mut matrix = faer::Mat::from_fn(8, 2, |_, _| 1.0f64);
    matrix.truncate(6, 2);
    let view = matrices::adopt("m", matrix)?;
    // SAFETY: the View keeps its whole span alive, the matrix initialised all of it before it was
    // truncated, and nothing writes it meanwhile.
    let span = unsafe { std::slice::from_raw_parts(view.as_ptr(), view.span()) };
    assert_eq!(span, [1., 1., 1., 1., 1., 1., 0., 0., 1., 1., 1., 1., 1., 1.]);
    Ok(())
}

#[test]
fn reversed_and_broadcast_arrays_are_refused() {
    let array = numbered();
    let message = |array| arrays::borrow::<i32, 2>("a", array).unwrap_err().to_string();
    assert!(message(array.slice(s![..;-1, ..])).contains("negative strides [-6, 1]"));
    let row = array.row(0);
    assert!(message(row.broadcast((2, 6)).unwrap()).contains("two indices one address"));
}
