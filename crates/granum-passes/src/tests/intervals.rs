//! Tests interval arithmetic against exhaustive evaluation of all pairs of 8-bit operands.

use granum_ir::BinaryOperator::*;
use granum_ir::ScalarType::{self, Bool, I8, U8};

use super::random::operators::{binary, integer};
use crate::ranges::Interval;

/// Returns every interval whose end points are numbers at which some operator changes its
/// behaviour.
fn intervals(ty: ScalarType) -> Vec<Interval> {
    let ends: &[i128] = match ty {
        Bool => &[0, 1],
        I8 => &[-128, -127, -9, -2, -1, 0, 1, 2, 7, 8, 126, 127],
        _ => &[0, 1, 2, 7, 8, 15, 16, 127, 128, 254, 255],
    };
    let from = |low: &i128| {
        let low = *low;
        ends.iter().filter_map(move |high| Interval::new(low, *high))
    };
    ends.iter().flat_map(from).collect()
}

#[test]
fn every_result_lies_in_the_interval_of_its_operator() {
    let logic = [And, Or, Xor, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    let arithmetic = [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight];
    let cases = logic.iter().map(|operator| (*operator, Bool)).chain(
        logic.iter().chain(&arithmetic).flat_map(|operator| [(*operator, I8), (*operator, U8)]),
    );
    for (operator, ty) in cases {
        let result = if operator.is_comparison() { Bool } else { ty };
        let actual = |left: i128, right: i128| {
            let word = binary(operator, left as u64, right as u64, ty)?;
            Some(integer(word, if result == Bool { U8 } else { result }))
        };
        let all = intervals(ty);
        let found = hulls(&all, actual);
        for (left, row) in all.iter().zip(found) {
            for (right, found) in all.iter().zip(row) {
                let claimed = left.apply(operator, *right, ty).map(|exact| exact.wrapped(result));
                if let (Some(found), Some(claimed)) = (found, claimed) {
                    assert!(found.lies_in(claimed), "{left:?} {operator:?} {right:?}: {claimed:?}");
                }
            }
        }
    }
}

/// Returns the hull of a function's results for each pair of the intervals. Each pair of numbers is
/// evaluated only once.
fn hulls(
    intervals: &[Interval],
    function: impl Fn(i128, i128) -> Option<i128>,
) -> Vec<Vec<Option<Interval>>> {
    let mut cuts: Vec<_> = intervals.iter().flat_map(|each| [each.low, each.high + 1]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let pieces = || cuts.windows(2).map(|pair| pair[0]..pair[1]);
    let cell = |lefts: std::ops::Range<i128>, rights: std::ops::Range<i128>| {
        let pairs = lefts.flat_map(|left| rights.clone().map(move |right| (left, right)));
        Interval::around(pairs.filter_map(|(left, right)| function(left, right)))
    };
    let cells: Vec<Vec<_>> = pieces()
        .map(|lefts| pieces().map(|rights| cell(lefts.clone(), rights)).collect())
        .collect();
    let span = |of: &Interval| {
        cuts.binary_search(&of.low).unwrap()..cuts.binary_search(&(of.high + 1)).unwrap()
    };
    let hull = |left, right| {
        let inside = cells[span(left)].iter().flat_map(|row| &row[span(right)]);
        inside.flatten().copied().reduce(Interval::hull)
    };
    intervals.iter().map(|left| intervals.iter().map(|right| hull(left, right)).collect()).collect()
}

#[test]
fn a_wrapped_interval_is_the_hull_of_its_wrapped_numbers() {
    for ty in [I8, U8] {
        for low in -300..300 {
            let mut hull = Interval::point(integer(low as u64, ty));
            for high in low..low + 300 {
                hull = hull.hull(Interval::point(integer(high as u64, ty)));
                assert_eq!(Interval { low, high }.wrapped(ty), hull, "{low}..={high}");
            }
        }
    }
}
