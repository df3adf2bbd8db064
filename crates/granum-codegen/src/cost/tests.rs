//! Tests which kernels get tiles in their first schedule, and which tiles they get.

use granum_ir::BinaryOperator::{Add, Less};
use granum_ir::ScalarType::{F64, I64};
use granum_ir::{
    Aliasing, Constant, Counted, Element, Expression, Kernel, Mode, Statement, Traversal, ValueId,
    Variant, ViewFacts, ViewId, ViewParameter,
};

use super::{MOST_COARSENING, Reuse, SHARING_ITEMS, SHORTEST_ROW};
use crate::Tiling;

const THREADS: usize = 256;
/// The number of operations in a short item.
const SHORT: usize = 20;

/// One index of an access.
#[derive(Clone, Copy)]
pub(crate) enum At {
    /// A component of the item's index, plus a constant.
    Item(usize, i64),
    /// The counter of a loop of 100 iterations.
    Counter,
}

const I: At = At::Item(0, 0);
const J: At = At::Item(1, 0);
const K: At = At::Item(2, 0);

/// A kernel that makes these accesses to Views of `f64`, and its variant. The last index is the fastest.
pub(crate) fn kernel(rank: usize, accesses: &[(usize, Vec<At>)]) -> (Kernel, Variant) {
    fn define(kernel: &mut Kernel, expression: Expression, block: &mut Vec<Statement>) -> ValueId {
        let ty = if matches!(expression, Expression::Load(_)) { F64 } else { I64 };
        let value = kernel.new_value(ty);
        block.push(Statement::Define(value, expression));
        value
    }
    let constant = |number: i64| Expression::Constant(Constant::new(number));

    let mut kernel = Kernel::default();
    kernel.index = (0..rank).map(|_| kernel.new_value(I64)).collect();
    let counter = kernel.new_value(I64);
    let mut outside = Vec::new();
    let mut inside = Vec::new();
    for (view, places) in accesses {
        let is_looped = places.iter().any(|at| matches!(at, At::Counter));
        let block = if is_looped { &mut inside } else { &mut outside };
        let index = |at: &At| match *at {
            At::Item(component, offset) => {
                let offset = define(&mut kernel, constant(offset), block);
                let sum = Expression::Binary(Add, kernel.index[component], offset);
                define(&mut kernel, sum, block)
            }
            At::Counter => counter,
        };
        let indices = places.iter().map(index).collect();
        let element = Element::new(ViewId(*view), indices);
        define(&mut kernel, Expression::Load(element), block);
    }
    let [start, limit, step] = [0, 100, 1].map(|n| define(&mut kernel, constant(n), &mut outside));
    let label = kernel.new_label();
    let head = Counted { label, counter, start, comparison: Less, limit, step, is_exact: false };
    outside.extend((!inside.is_empty()).then_some(Statement::For(head, inside)));
    kernel.item.body = outside;

    let view = ViewParameter {
        name: None,
        scalar: F64,
        size: 8,
        alignment: 8,
        rank,
        mode: Mode::Read,
        only_at_item: false,
        offset: false,
    };
    kernel.views = vec![view; 3];
    let facts = ViewFacts {
        unit_stride: Some(rank as u8 - 1),
        covered: false,
        aliasing: Aliasing::None,
        scratch: None,
        private: false,
    };
    let order = std::array::from_fn(|digit| rank.saturating_sub(digit + 1) as u8);
    let traversal = Traversal { rank: rank as u8, order, ..Traversal::default() };
    (
        kernel,
        Variant { narrow: true, traversal, views: vec![facts; 3].into(), ..Variant::default() },
    )
}

fn reuse(rank: usize, accesses: &[(usize, Vec<At>)]) -> Reuse {
    let (kernel, variant) = kernel(rank, accesses);
    Reuse::of(&kernel, &variant)
}

fn first(rank: usize, accesses: &[(usize, Vec<At>)]) -> Option<Tiling> {
    reuse(rank, accesses).first_tiling(THREADS, SHORT, true)
}

/// The accesses of a stencil that reads the two neighbours along each dimension.
pub(crate) fn star(rank: usize) -> Vec<(usize, Vec<At>)> {
    let moved = |dimension, offset| {
        (0..rank).map(|d| At::Item(d, if d == dimension { offset } else { 0 })).collect()
    };
    let reads = (0..rank).flat_map(|dimension| [-1, 1].map(|offset| (0, moved(dimension, offset))));
    reads.chain([(1, moved(0, 0))]).collect()
}

/// The accesses of a product of two matrices.
pub(crate) fn product() -> Vec<(usize, Vec<At>)> {
    vec![(0, vec![I, At::Counter]), (1, vec![At::Counter, J]), (2, vec![I, J])]
}

#[test]
fn items_that_share_no_lines_across_rows_get_no_tiles() {
    assert_eq!(first(2, &[(0, vec![I, J]), (1, vec![I, J])]), None);
    assert_eq!(first(3, &[(0, vec![I, J, K]), (1, vec![I, J, K])]), None);
    assert_eq!(first(2, &[(0, vec![I, At::Item(1, -1)]), (0, vec![I, At::Item(1, 1)])]), None);
    assert_eq!(first(1, &star(1)), None);
}

#[test]
fn a_short_stencil_is_coarsened_along_its_slowest_dimension_in_large_boxes() {
    for rank in [2, 3] {
        let tiling = first(rank, &star(rank)).unwrap();
        assert_eq!(tiling.shape.iter().product::<usize>(), THREADS);
        assert!(tiling.shape[rank - 1] >= SHORTEST_ROW);
        assert_eq!(tiling.items, [MOST_COARSENING, 1, 1, 1, 1, 1]);
        assert!(tiling.is_for_large_boxes && !tiling.is_spread);
    }
}

#[test]
fn a_stencil_that_is_long_or_must_not_be_coarsened_only_gets_tiles() {
    for rank in [2, 3] {
        for (length, may_coarsen) in [(usize::MAX, true), (SHORT, false)] {
            let tiling = reuse(rank, &star(rank)).first_tiling(THREADS, length, may_coarsen);
            assert!(tiling.is_some_and(|tiling| tiling.items == [1; 6] && tiling.shape[0] > 1));
        }
    }
}

#[test]
fn a_transpose_gets_tiles_of_several_rows() {
    let tiling = first(2, &[(0, vec![J, I]), (1, vec![I, J])]).unwrap();
    assert_eq!(tiling.shape[..2], [THREADS / SHORTEST_ROW, SHORTEST_ROW]);
    assert_eq!(tiling.items, [1; 6]);
}

#[test]
fn the_items_of_a_thread_share_the_loads_of_a_matrix_product() {
    let tiling = first(2, &product()).unwrap();
    assert_eq!(tiling.items.iter().product::<usize>(), SHARING_ITEMS);
    assert!(tiling.shape[0] > 1 && tiling.shape[1] >= SHORTEST_ROW);
    assert_eq!(tiling.is_spread, tiling.items[1] > 1);
}

#[test]
fn a_box_of_a_matrix_product_loads_each_of_its_rows_and_columns_once() {
    let reuse = reuse(2, &product());
    let rounds =
        reuse.accesses.iter().map(|accesses| accesses.footprint.rounds).fold(0.0, f64::max);
    assert!(rounds > 1.0);
    assert_eq!(reuse.loads([1; 6]), 2.0 * rounds + 1.0);
    assert_eq!(reuse.loads([2, 4, 1, 1, 1, 1]), (2.0 + 4.0) * rounds / 8.0 + 1.0);
    assert_eq!(reuse.best_items(16, |_| vec![1, 2, 4, 8, 16]), Some([4, 4, 1, 1, 1, 1]));
}

#[test]
fn tiles_are_numbered_first_along_the_dimension_that_the_largest_view_ignores() {
    let order = |accesses: &[(usize, Vec<At>)]| reuse(3, accesses).first_order()[..3].to_vec();
    let ignores_first = (0, vec![At::Counter, J, K]);
    let ignores_second = (0, vec![I, At::Counter, K]);
    let small = (1, vec![I, At::Counter, At::Counter]);
    assert_eq!(order(&[ignores_first, small.clone()]), [0, 2, 1]);
    assert_eq!(order(&[ignores_second, small]), [1, 2, 0]);
}

#[test]
fn tiles_are_numbered_as_the_items_are_if_no_dimension_is_better() {
    assert_eq!(first(3, &star(3)).unwrap().order[..3], [2, 1, 0]);
    assert_eq!(first(2, &product()).unwrap().order[..2], [1, 0]);
}

#[test]
fn a_policy_keeps_its_own_tiles_and_a_small_group_gets_none() {
    let (kernel, mut variant) = kernel(2, &star(2));
    assert_eq!(Reuse::of(&kernel, &variant).first_tiling(SHORTEST_ROW / 2, SHORT, true), None);
    variant.traversal.tiled = true;
    assert_eq!(Reuse::of(&kernel, &variant).first_tiling(THREADS, SHORT, true), None);
}
