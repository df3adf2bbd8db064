//! Reshapes, transposes and permutations of the dimensions of a View.

use granum::Checked;
use granum::prelude::*;

use crate::counting;

const PERMUTATIONS: [[usize; 3]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// Returns all indices within the given extents. The first index varies fastest for `Layout::Left`,
/// and the last index otherwise.
fn indices([planes, rows, columns]: [usize; 3], order: Layout) -> Vec<[usize; 3]> {
    let index = |n: usize| match order {
        Layout::Left => [n % planes, n / planes % rows, n / planes / rows],
        _ => [n / columns / rows, n / columns % rows, n % columns],
    };
    (0..planes * rows * columns).map(index).collect()
}

fn offset(index: [usize; 3], strides: [usize; 3]) -> usize {
    index.iter().zip(strides).map(|(index, stride)| index * stride).sum()
}

fn offsets(extents: [usize; 3], strides: [usize; 3], order: Layout) -> Vec<usize> {
    indices(extents, order).into_iter().map(|index| offset(index, strides)).collect()
}

/// Whether some strides place the elements of a View with these extents at the `wanted` offsets.
/// The only candidates are the offsets of the first element's neighbours.
fn has_strides(extents: [usize; 3], order: Layout, wanted: &[usize]) -> bool {
    let all = indices(extents, order);
    let strides = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
        .map(|unit| all.iter().position(|index| *index == unit).map_or(0, |place| wanted[place]));
    offsets(extents, strides, order) == wanted
}

fn factorisations(len: usize) -> impl Iterator<Item = [usize; 3]> {
    let divisors =
        |number: usize| (1..=number).filter(move |divisor| number.is_multiple_of(*divisor));
    divisors(len).flat_map(move |i| divisors(len / i).map(move |j| [i, j, len / i / j]))
}

#[test]
fn a_reshape_succeeds_just_if_strides_can_give_the_elements_in_order() -> Result<()> {
    let whole = counting([2, 4, 6], Layout::Right)?;
    let parts = [
        whole.clone(),
        whole.subview((.., ..2, ..))?,
        whole.subview((.., .., 1..5))?,
        whole.subview((.., .., (1..6).step_by(2)))?,
        whole.subview((.., 2..3, ..))?,
        whole.subview((1.., 3.., 5..))?,
    ];
    for (part, dimensions) in parts.iter().flat_map(|part| PERMUTATIONS.map(|d| (part, d))) {
        let view = part.permute_dimensions(dimensions)?;
        for order in [Layout::Left, Layout::Right] {
            let wanted = offsets(view.extents(), view.strides(), order);
            for extents in factorisations(view.len()) {
                let found = view.reshape_in_order(extents, order).ok();
                assert_eq!(
                    found.map(|new| (new.as_ptr(), offsets(new.extents(), new.strides(), order))),
                    has_strides(extents, order, &wanted).then(|| (view.as_ptr(), wanted.clone())),
                    "{view:?} to {extents:?} in {order:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn scalars_and_empty_views_are_reshaped() -> Result<()> {
    let one = counting([2, 3], Layout::Left)?.subview((1..2, 2..3))?;
    assert_eq!(one.reshape([])?.value()?, 5);
    assert_eq!(one.reshape([])?.transpose().reshape([1; 8])?.to_vec()?, [5]);
    assert_eq!(counting([3, 0], Layout::Left)?.reshape([0, 7, 2])?.extents(), [0, 7, 2]);
    Ok(())
}

#[test]
fn permuted_dimensions_take_their_indices_with_them() -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        let a = counting([2, 3, 4], layout)?;
        for dimensions in PERMUTATIONS {
            let permuted = a.permute_dimensions(dimensions)?;
            let guard = permuted.read()?;
            for index in indices(a.extents(), Layout::Right) {
                assert_eq!(guard[dimensions.map(|d| index[d])], offset(index, [12, 4, 1]));
            }
        }
        let reversed = a.permute_dimensions([2, 1, 0])?;
        assert_eq!(a.transpose().to_vec()?, reversed.to_vec()?);
        assert_eq!(a.transpose().layout(), reversed.layout());
    }
    Ok(())
}

#[test]
fn what_is_impossible_is_refused_with_the_reason() -> Result<()> {
    let a = counting([2, 3], Layout::Left)?;
    assert_eq!(
        a.reshape(6).unwrap_err().to_string(),
        "\"a\": cannot reshape [2, 3] to [6] with the last index fastest, since its strides are \
         [1, 2]: copy it into a View of `Layout::Right` first"
    );
    assert_eq!(
        a.reshape([2, 2]).unwrap_err().to_string(),
        r#""a": cannot reshape [2, 3] to [2, 2]: it has 6 elements, not 4"#
    );
    assert_eq!(
        a.permute_dimensions([1, 1]).unwrap_err().to_string(),
        r#""a": [1, 1] does not name each of the dimensions 0..2 once"#
    );
    assert!(a.permute_dimensions([0, 2]).is_err());
    assert!(a.reshape_in_order([2, 3], Layout::Strided).is_err());
    // The product of the extents wraps around to 6.
    assert!(matches!(a.reshape([usize::MAX / 2 + 4, 2]), Err(Error::TooLarge { .. })));
    Ok(())
}

#[test]
fn a_guard_of_a_reshape_holds_its_own_elements() -> Result<()> {
    let flat = counting([6], Layout::Right)?;
    let mut column = flat.reshape([3, 2])?.transpose().subview((1, ..))?;
    let _guard = column.write()?;
    assert_eq!(flat.subview(2)?.value()?, 2);
    assert!(matches!(flat.subview(3)?.value(), Err(Error::Guarded { .. })));
    Ok(())
}

#[test]
fn checked_finds_a_race_between_a_view_and_its_transpose() -> Result<()> {
    let exec = Checked::new()?.new_instance()?;
    let mut a = exec.new_view::<u32, 2>("a", [2, 2])?;
    let transpose = a.transpose();
    let out = a.shared();
    let flip = kernel!(|[i, j]| out[[i, j]] = transpose[[i, j]] + 1);
    let launched = exec.parallel_for("flip", MdRange::new([0..2, 0..2]), flip);
    let error = launched.and_then(|()| exec.fence("flip")).unwrap_err();
    assert!(
        matches!(error, Error::Finding { .. }) && error.to_string().contains("race"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_transpose_of_an_unsynced_side_does_not_sync() -> Result<()> {
    let mut dual = DualView::<u8, 2, granum::CheckedSpace>::new("dual", [1, 2])?;
    dual.host_mut()?.fill(1)?;
    assert_eq!(dual.unsynced().1.transpose().to_vec()?, [0, 0]);
    assert_eq!(dual.device()?.transpose().to_vec()?, [1, 1]);
    Ok(())
}
