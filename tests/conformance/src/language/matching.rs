//! Tests `match`, enums without fields, and `Option`.

use granum::prelude::*;
use granum_kernel_library::Boundary;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        integers_match_literals_ranges_constants_and_guards,
        enums_are_captured_matched_compared_and_cast,
        options_are_made_tested_and_taken_apart,
    ]
}

#[expect(clippy::match_overlapping_arm, reason = "the first arm that matches is taken")]
fn integers_match_literals_ranges_constants_and_guards<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const DOZEN: i64 = 12;
    let x = exec.view_from_slice("x", &[i64::MIN, -3, -1, 0, 5, 6, 10, 12, 13, i64::MAX])?;
    let results = tabulate!(exec, x.len(), |i| {
        let mut guards = 0;
        let class = match x[i] {
            i64::MIN => 1,
            ..-1 => 2,
            -1 | 0 => 3,
            small @ 1..10
                if {
                    guards += 1;
                    small % 2 == 0
                } =>
            {
                10 * small
            }
            1..=10 => 5,
            DOZEN => 6,
            large => large - 1,
        };
        let pair = match (x[i] as u64, i % 2 == 0) {
            (u64::MAX, true) => 1,
            (0x8000_0000_0000_0000.., _) => 2,
            (_, false) => 3,
            _ => 4,
        };
        let within = matches!(x[i], 0..=5 | 13) as i64 + 2 * (5..12).contains(&x[i]) as i64;
        [class, guards, pair, within]
    });
    let column = |k: usize| results.iter().map(|row| row[k]).collect::<Vec<_>>();
    assert_eq!(column(0), [1, 2, 3, 3, 5, 60, 5, 6, 12, i64::MAX - 1]);
    assert_eq!(column(1), [0, 0, 0, 0, 1, 1, 0, 0, 0, 0]);
    assert_eq!(column(2), [2, 2, 1, 3, 4, 3, 4, 3, 4, 3]);
    assert_eq!(column(3), [0, 0, 0, 1, 3, 2, 2, 0, 1, 0]);
    Ok(())
}

fn enums_are_captured_matched_compared_and_cast<E: ExecutionSpace>(exec: &E) -> Result<()> {
    use Boundary::{Open, Periodic};

    #[device]
    fn same(left: &Boundary, right: &Boundary) -> bool {
        left == right
    }

    let sides = [Periodic, Boundary::Clamped, Open];
    let results = tabulate!(exec, 3, |i| {
        let mut side = sides[i];
        let wrapped = side.resolve(-1, 10).unwrap_or(-99);
        let (number, is_open) = (side as i32, side == Open);
        let is_open = is_open && same(&side, &sides[2]);
        side = match side {
            Periodic | Open => Boundary::Clamped,
            Boundary::Clamped => Periodic,
        };
        [wrapped, number, is_open as i32, side as u8 as i32]
    });
    assert_eq!(results, [[9, -1, 0, 4], [0, 4, 0, 255], [-99, 5, 1, 4]]);
    Ok(())
}

fn options_are_made_tested_and_taken_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn find(x: Read<u32, 1>, key: u32) -> Option<(usize, u32)> {
        for k in 0..x.len() {
            if x[k] >= key {
                return Some((k, x[k]));
            }
        }
        None
    }

    #[device]
    fn gap(x: Read<u32, 1>, key: u32) -> u32 {
        let Some((_, found)) = find(x, key) else { return 99 };
        found - key
    }

    let x = exec.view_from_slice("x", &[3, 14, 15])?;
    let (limit, no_limit) = (Some(10u32), None::<u32>);
    let results = tabulate!(exec, 3, |i| {
        let key = 10 * i as u32;
        let mut best = None;
        if let Some((position, value)) = find(x, key)
            && let Some(limit) = limit
            && value > limit
        {
            best = Some(position as u32);
        }
        if let Some(position) = &mut best {
            *position += 100;
        }
        let (mut rest, mut halvings) = (Some(key), 0);
        while let Some(value @ 1..) = rest {
            (rest, halvings) = (value.is_multiple_of(2).then_some(value / 2), halvings + 1);
        }
        let nested = match Some(best) {
            Some(Some(101)) => 1,
            Some(_) => 2,
            None => 3,
        };
        let chained = no_limit.or(best).map(|v| v + 1).filter(|v| *v > 50).map_or(0, |v| 2 * v);
        let tests = [best == Some(101), rest.is_none(), limit.is_some_and(|v| v < key)];
        let [same, ended, above] = tests.map(|test| test as u32);
        let taken = best.take().or_else(|| key.checked_sub(1)).unwrap_or_else(|| key + 7);
        [gap(x, key), halvings, nested, chained, same, ended, above, taken, best.is_some() as u32]
    });
    assert_eq!(results[0], [3, 0, 2, 0, 0, 0, 0, 7, 0]);
    assert_eq!(results[1], [4, 2, 1, 204, 1, 1, 0, 101, 0]);
    assert_eq!(results[2], [99, 3, 2, 0, 0, 1, 1, 19, 0]);
    Ok(())
}
