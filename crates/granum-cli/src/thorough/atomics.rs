//! Checks that no update is lost when many work items update the same elements atomically.

use anyhow::Result;
use granum::AtomicNumber;
use granum::prelude::{ExecutionSpace, Number, kernel};

use super::compare;

/// The number of work items. It is large enough to fill several work-groups, and small enough that
/// the sum of their indices is exact in `f32`.
const ITEMS: usize = 5000;

pub(super) fn updates<E: ExecutionSpace, T: AtomicNumber>(exec: &E) -> Result<()> {
    let number = |value: usize| value.cast::<T>();
    // A signed type is also tested with negative numbers, whose bit patterns are ordered
    // differently from their values.
    let is_signed = T::LOWEST < T::ZERO;
    let first = if is_signed { T::ZERO - number(ITEMS / 2) } else { T::HIGHEST - number(ITEMS) };
    let mut cells = exec.view_from_slice("cells", &[0, 0, 9, 9, ITEMS, ITEMS].map(number))?;
    let mut seen = exec.new_view::<[T; 3], 1>("seen", ITEMS)?;
    let cell = cells.atomic();
    let update = kernel!(|i: usize| {
        let own = i.cast::<T>();
        cell.add(0, own);
        cell.fetch_min(2, first + own);
        cell.fetch_max(3, first + own);
        let unclaimed = ITEMS.cast::<T>();
        let claim = cell.compare_and_swap(5, unclaimed, own);
        seen[i] = [cell.fetch_add(1, T::ONE), cell.swap(4, own), claim];
    });
    exec.parallel_for("update", 0..ITEMS, update)?;

    let cells = cells.to_vec()?;
    let seen = seen.to_vec()?;
    let sorted = |column: usize, last: T| {
        let values = seen.iter().map(|row| row[column]).chain([last]);
        let mut values = Vec::from_iter(values.map(Number::cast::<i64>));
        values.sort_unstable();
        values
    };
    compare::value("the sum by `add`", cells[0], number(ITEMS * (ITEMS - 1) / 2))?;
    compare::elements("the sorted results of `fetch_add`", &sorted(0, cells[1]), |i| i as i64)?;
    compare::value("`fetch_min`", cells[2], if is_signed { first } else { number(9) })?;
    compare::value("`fetch_max`", cells[3], first + number(ITEMS - 1))?;
    compare::elements("the sorted results of `swap`", &sorted(1, cells[4]), |i| i as i64)?;
    // Exactly one item wins the compare-and-swap. It saw the cell unclaimed, and every other item
    // saw the winner's index.
    let claims = Vec::from_iter(seen.iter().map(|row| row[2]));
    let winner = cells[5];
    let expected = |i| if number(i) == winner { number(ITEMS) } else { winner };
    compare::value("whether `compare_and_swap` has a winner", winner < number(ITEMS), true)?;
    compare::elements("the results of `compare_and_swap`", &claims, expected)
}

pub(super) fn bits_and_scatters<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // A scatter uses private copies of the bins when they are few, and atomic additions when they
    // are many. These two sizes cover both strategies.
    for bins in [7, 20_000] {
        let mut narrow = exec.view_from_slice("narrow", &[0, u32::MAX, 0])?;
        let mut wide = exec.view_from_slice("wide", &[0, -1i64, 0])?;
        let mut counts = exec.new_view::<u32, 1>("counts", bins)?;
        let narrow_bits = narrow.atomic();
        let wide_bits = wide.atomic();
        let count = counts.scatter();
        let update = kernel!(|i: usize| {
            narrow_bits.fetch_or(0, 1 << (i % 31));
            narrow_bits.fetch_and(1, !(1 << (i % 31)));
            narrow_bits.fetch_xor(2, i as u32 + 1);
            wide_bits.fetch_or(0, 1 << (i % 63));
            wide_bits.fetch_and(1, !(1 << (i % 63)));
            wide_bits.fetch_xor(2, (i as i64 + 1) << 25);
            count.add(i % bins, 2);
        });
        exec.parallel_for("update", 0..ITEMS, update)?;
        let xor = (1..=ITEMS as u32).fold(0, |xor, item| xor ^ item);
        let expected = vec![u32::MAX >> 1, 1 << 31, xor];
        compare::value("[or, and, xor] of u32", narrow.to_vec()?, expected)?;
        let expected = vec![i64::MAX, i64::MIN, i64::from(xor) << 25];
        compare::value("[or, and, xor] of i64", wide.to_vec()?, expected)?;
        let expected = |bin| 2 * (bin..ITEMS).step_by(bins).len() as u32;
        compare::elements("the scattered counts", &counts.to_vec()?, expected)?;
    }
    Ok(())
}
