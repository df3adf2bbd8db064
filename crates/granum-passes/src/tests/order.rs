use granum_ir::Traversal;

use super::{kernel, variant_of};
use crate::order::best;

const GIVEN: &str = "view @x: shared u64 rank 1 view @a: shared u64 rank 3 capture n: u64
    index i: u64 index j: u64 index k: u64";

/// Returns the order of dimensions for a body whose Views have a unit stride in their last
/// dimension.
fn order(body: &str, may_reorder: bool) -> [u8; 3] {
    let kernel = kernel(&format!("{GIVEN} item() {{ {body} }}"));
    let mut variant = variant_of(&kernel);
    variant.traversal =
        Traversal { rank: 3, order: [0, 1, 2, 3, 4, 5], may_reorder, ..Traversal::default() };
    variant.views[0].unit_stride = Some(0);
    variant.views[1].unit_stride = Some(2);
    *best(&kernel, &variant).first_chunk().unwrap()
}

#[test]
fn the_component_that_a_flattened_index_scales_least_is_fastest() {
    let flattened = |[slow, middle, fast]: [&str; 3]| {
        format!(
            "a: u64 = {slow} * n  b: u64 = a + {middle}  c: u64 = b * 100u64  d: u64 = c + {fast}  @x[d] = n"
        )
    };
    assert_eq!(order(&flattened(["i", "j", "k"]), true), [2, 1, 0]);
    assert_eq!(order(&flattened(["k", "i", "j"]), true), [1, 0, 2]);
    assert_eq!(order(&flattened(["i", "j", "k"]), false), [0, 1, 2]);
}

#[test]
fn shifted_indices_follow_the_layout_and_loaded_ones_change_nothing() {
    assert_eq!(order("a: u64 = j + 1u64  @a[i, k, a] = n", true), [1, 2, 0]);
    assert_eq!(order("a: u64 = @x[n]  @x[a] = i", true), [0, 1, 2]);
}
