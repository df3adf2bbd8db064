//! Which kernels get tiles, and that tiles cover a box.

use fastrand::Rng;
use granum_ir::BinaryOperator::{Add, Less};
use granum_ir::ScalarType::{F64, I64};
use granum_ir::{
    Aliasing, Constant, Counted, Element, Expression, Kernel, Mode, Statement, Traversal, ValueId,
    Variant, ViewFacts, ViewId, ViewParameter,
};

use super::{LARGE_BOX, MOST_COARSENING, SHORTEST_ROW, Tiles, Tiling};

const THREADS: usize = 256;
/// The operations of a short item.
const SHORT: usize = 20;

/// One index of an access.
#[derive(Clone, Copy)]
enum At {
    /// A component of the item's index, plus a constant.
    Item(usize, i64),
    /// The counter of a loop of 100 rounds.
    Counter,
}

const I: At = At::Item(0, 0);
const J: At = At::Item(1, 0);
const K: At = At::Item(2, 0);

/// A kernel that makes these accesses to Views of `f64`, and its variant. The last index is the fastest.
fn kernel(rank: usize, accesses: &[(usize, Vec<At>)]) -> (Kernel, Variant) {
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
        let element = Element { view: ViewId(*view), indices, offset: 0, dynamic: None };
        define(&mut kernel, Expression::Load(element), block);
    }
    let [start, limit, step] = [0, 100, 1].map(|n| define(&mut kernel, constant(n), &mut outside));
    let label = kernel.new_label();
    let head = Counted { label, counter, start, comparison: Less, limit, step, is_exact: false };
    outside.push(Statement::For(head, inside));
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
    (kernel, Variant { traversal, views: vec![facts; 3].into(), ..Variant::default() })
}

fn choose(rank: usize, accesses: &[(usize, Vec<At>)]) -> Option<Tiling> {
    let (kernel, variant) = kernel(rank, accesses);
    Tiling::choose(&kernel, &variant, THREADS, SHORT)
}

/// The accesses of a stencil that reads the two neighbours along each dimension.
fn star(rank: usize) -> Vec<(usize, Vec<At>)> {
    let moved = |dimension, offset| {
        (0..rank).map(|d| At::Item(d, if d == dimension { offset } else { 0 })).collect()
    };
    let reads = (0..rank).flat_map(|dimension| [-1, 1].map(|offset| (0, moved(dimension, offset))));
    reads.chain([(1, moved(0, 0))]).collect()
}

#[test]
fn items_that_share_no_lines_across_rows_get_no_tiles() {
    assert_eq!(choose(2, &[(0, vec![I, J]), (1, vec![I, J])]), None);
    assert_eq!(choose(3, &[(0, vec![I, J, K]), (1, vec![I, J, K])]), None);
    assert_eq!(choose(2, &[(0, vec![I, At::Item(1, -1)]), (0, vec![I, At::Item(1, 1)])]), None);
    assert_eq!(choose(1, &star(1)), None);
}

#[test]
fn a_stencil_gets_tiles_and_is_coarsened_if_it_is_short() {
    for rank in [2, 3] {
        let tiling = choose(rank, &star(rank)).unwrap();
        assert_eq!(tiling.shape.iter().product::<usize>(), THREADS);
        assert!(tiling.shape[rank - 1] >= SHORTEST_ROW);
        assert_eq!(tiling.coarsening, MOST_COARSENING);

        let (kernel, variant) = kernel(rank, &star(rank));
        let plain = Tiling::choose(&kernel, &variant, THREADS, usize::MAX).unwrap();
        assert!(plain.coarsening == 1 && plain.shape[0] > 1);
    }
}

#[test]
fn a_transpose_and_a_matrix_product_get_tiles_of_several_rows() {
    let transpose = [(0, vec![J, I]), (1, vec![I, J])];
    let product = [(0, vec![I, At::Counter]), (1, vec![At::Counter, J]), (2, vec![I, J])];
    for accesses in [&transpose[..], &product] {
        let tiling = choose(2, accesses).unwrap();
        assert_eq!((&tiling.shape[..2], tiling.coarsening), (&[8, 32][..], 1));
    }
}

#[test]
fn a_policy_keeps_its_own_tiles() {
    let (kernel, mut variant) = kernel(2, &star(2));
    variant.traversal.tiled = true;
    assert_eq!(Tiling::choose(&kernel, &variant, THREADS, SHORT), None);
}

#[test]
fn tiles_cover_each_item_of_a_box_once() {
    let random = &mut Rng::with_seed(1);
    for case in 0..300 {
        let rank = random.usize(2..=6);
        let mut order = [0, 1, 2, 3, 4, 5];
        random.shuffle(&mut order[..rank]);
        let fastest = usize::from(order[0]);
        let mut shape = [1; 6];
        shape[fastest] = SHORTEST_ROW;
        (0..random.usize(..5)).for_each(|_| shape[random.usize(..rank)] *= 2);
        let traversal = Traversal { rank: rank as u8, order, tiled: true, ..Traversal::default() };
        let tiling = Tiling { traversal, shape, coarsening: MOST_COARSENING };

        let mut extents = [1; 6];
        extents[..rank].fill_with(|| random.usize(1..=[20, 7, 4, 3, 2][rank - 2]));
        extents[fastest] = random.usize(1..100);
        let is_large = case % 150 == 0;
        if is_large {
            extents[tiling.slowest()] = 1;
            let others: usize = extents.iter().product();
            extents[tiling.slowest()] = LARGE_BOX / others + random.usize(1..=MOST_COARSENING);
        }
        let items = extents.iter().product();
        let most = if case % 4 == 3 { items } else { usize::MAX };
        let tiles = tiling.cover(&[(); 6].map(|()| random.u64(..)), &extents, most);
        assert!(tiles.count <= most && is_large == (tiles.steps > 1), "{tiles:?}");
        let visits = visits(&tiling, &tiles, &extents);
        assert!(visits.iter().all(|count| *count == 1), "{tiling:?} {tiles:?} {extents:?}");
    }
}

/// How often each item is run, if threads find their items as the code of `items.rs` does.
fn visits(tiling: &Tiling, tiles: &Tiles, extents: &[usize; 6]) -> Vec<u8> {
    let mut visits = vec![0; extents.iter().product()];
    let digits: Vec<_> = tiling.traversal.digits().collect();
    let earlier = |digit: usize| digits[..digit].iter().position(|other| *other == digits[digit]);
    let scale = |digit| earlier(digit).map_or(1, |inner| tiles.radices[inner]);
    let scales: Vec<_> = (0..digits.len()).map(scale).collect();
    let fastest = usize::from(tiling.traversal.order[0]);
    let slowest = tiling.slowest();
    for mut thread in 0..tiles.count {
        let mut position = [0; 6];
        for (digit, dimension) in digits.iter().enumerate() {
            let radix = if digit + 1 == digits.len() { usize::MAX } else { tiles.radices[digit] };
            position[*dimension] += thread % radix * scales[digit];
            thread /= radix;
        }
        position[fastest] = position[fastest].wrapping_sub(tiles.lead);
        position[slowest] *= tiles.steps;
        if (0..6).all(|d| position[d] < extents[d]) {
            let first = (0..6).fold(0, |number, d| number * extents[d] + position[d]);
            let stride: usize = extents[slowest + 1..].iter().product();
            let steps = tiles.steps.min(extents[slowest] - position[slowest]);
            (0..steps).for_each(|step| visits[first + step * stride] += 1);
        }
    }
    visits
}
