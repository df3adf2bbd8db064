//! Sorts the column indices of one row, using the lanes of one thread.

use granum::prelude::*;

/// A row of up to this many columns is sorted by rank sort, which counts the smaller columns for
/// each column. A longer row is sorted by a bitonic network.
const MOST_RANKED: usize = 64;

/// Calls `emit(position, column)` for each of the distinct `columns`, where `position` is the
/// column's position in sorted order.
#[device]
#[inline(always)]
pub(super) fn sorted(team: Team, columns: Shared<'_, u32, 1>, emit: impl Fn(usize, u32)) {
    let count = columns.len();
    if count > MOST_RANKED {
        sort(team, columns);
    }
    team.vector_for(0..count, |place| {
        let column = columns[place];
        let mut below = if count > MOST_RANKED { place as u32 } else { 0 };
        for other in 0..if count > MOST_RANKED { 0 } else { count } {
            below += u32::from(columns[other] < column);
        }
        emit(below as usize, column);
    });
}

/// Sorts in place by a bitonic sorting network. Every comparator puts the smaller value first, so a
/// length that is not a power of two needs no padding.
#[device]
#[inline(always)]
pub(super) fn sort(team: Team, columns: Shared<'_, u32, 1>) {
    let half = columns.len().next_power_of_two() / 2;
    let mut merged = 1usize;
    while merged <= half {
        let mut distance = merged;
        while distance > 0 {
            let mirror = if distance == merged { 2 * merged - 1 } else { distance };
            team.vector_for(0..half, |pair| {
                let low = pair + (pair & !(distance - 1));
                let high = low ^ mirror;
                if high < columns.len() {
                    let first = columns[low];
                    let second = columns[high];
                    columns[low] = first.min(second);
                    columns[high] = first.max(second);
                }
            });
            distance /= 2;
        }
        merged *= 2;
    }
}
