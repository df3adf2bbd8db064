use super::kernel;
use crate::{Axis, footprints};

const GIVEN: &str = "view @a: read u64 rank 2 capture n: u64 index i: u64 index j: u64";

fn axes(statements: &str) -> Vec<Vec<Axis>> {
    let kernel = kernel(&format!("{GIVEN} item() {{ {statements} }}"));
    footprints(&kernel).into_iter().map(|footprint| footprint.axes).collect()
}

fn shifted(component: usize, low: i128, high: i128) -> Axis {
    Axis::Shifted { component, low, high }
}

#[test]
fn the_points_of_a_stencil_make_one_footprint() {
    assert_eq!(
        axes(
            "up: u64 = i - 1u64  right: u64 = j + 2u64  p: u64 = @a[up, j]  q: u64 = @a[i, right]"
        ),
        [[shifted(0, -1, 0), shifted(1, 0, 2)]]
    );
}

#[test]
fn clamped_and_periodic_indices_stay_near_the_item() {
    assert_eq!(
        axes(
            "p: u64 = i + 1u64  q: u64 = min(p, n)  r: u64 = j + 3u64  s: u64 = r % n  t: u64 = @a[q, s]"
        ),
        [[shifted(0, 1, 1), shifted(1, 3, 3)]]
    );
}

#[test]
fn a_transposed_a_fixed_and_a_computed_access_each_make_their_own() {
    let computed = Axis::Other { components: 0b11, is_looped: false };
    assert_eq!(
        axes("p: u64 = @a[i, j]  q: u64 = @a[j, i]  r: u64 = @a[p, 7u64]"),
        [
            [shifted(0, 0, 0), shifted(1, 0, 0)],
            [shifted(1, 0, 0), shifted(0, 0, 0)],
            [computed, Axis::Fixed(7)]
        ]
    );
}

#[test]
fn only_an_access_that_moves_with_a_loop_counts_its_rounds() {
    let body = "for '0 k: u64 = 0u64 < 20u64 by 2u64 { p: u64 = @a[i, k]  q: u64 = @a[i, j] }";
    let found = footprints(&kernel(&format!("{GIVEN} item() {{ {body} }}")));
    assert_eq!(found[0].axes, [shifted(0, 0, 0), Axis::Other { components: 0, is_looped: true }]);
    assert_eq!([found[0].rounds, found[1].rounds], [10.0, 1.0]);
}
