//! Tests hierarchical parallelism: the three levels of teams, threads and vector lanes, the
//! collectives, and scratch memory.

use granum::MaxLoc;
use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        every_level_visits_each_index_once,
        nested_reductions_and_scans_reach_every_thread,
        scratch_starts_as_zeros_and_is_shared_within_a_team,
        many_teams_with_large_scratch,
        a_loop_of_barriers_may_end_by_its_data,
    ]
}

/// Returns two policies: one whose team size is chosen automatically, and one whose team size is
/// not a power of two.
fn shapes(league: usize) -> [TeamPolicy; 2] {
    [TeamPolicy::new(league), TeamPolicy::new(league).team_size(5).vector_length(4)]
}

fn every_level_visits_each_index_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for policy in shapes(3) {
        let mut visits = exec.new_view::<u32, 3>("visits", [3, 11, 7])?;
        let mut singles = exec.new_view::<u32, 1>("singles", 2)?;
        let counts = visits.atomic();
        let once = singles.atomic();
        let visit = kernel!(|team: Team| {
            team.parallel_for(-3..8, |j| {
                team.vector_for(0..7, |k| counts.add([team.league_rank() as i32, j + 3, k], 1));
                once.add(0, 1);
            });
            let ticket = team.single(|| once.fetch_add(1, 1));
            assert!(team.broadcast(ticket, team.size() - 1) == ticket && team.rank() < team.size());
            (ticket, team.league_size())
        });
        assert_eq!(exec.parallel_reduce("visit", policy, Sum, visit)?, (3, 9));
        assert_eq!((visits.to_vec()?, singles.to_vec()?), (vec![1; 231], vec![33, 3]));
    }
    Ok(())
}

fn nested_reductions_and_scans_reach_every_thread<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for policy in shapes(2) {
        let mut outer = exec.new_view("outer", [2, 300])?;
        let mut inner = exec.new_view("inner", [2, 6, 10])?;
        let sums = outer.shared();
        let rows = inner.shared();
        let nest = kernel!(|team: Team| {
            let t = team.league_rank();
            let nested =
                team.parallel_reduce(1..101, Sum, |i| team.vector_reduce(0..100, Sum, |_| i));
            assert_eq!(nested, 5050 * 100);
            assert!(matches!(team.parallel_reduce(0..40, MaxLoc, |i| (i % 13, i)), (12, 12)));
            assert_eq!(team.scan(2, Sum), 2 * team.rank());
            let odd = |i: usize| 2 * i + 1;
            assert_eq!(
                team.parallel_scan(0..300, Sum, odd, |i, before, _| sums[[t, i]] = before),
                90_000
            );
            team.parallel_for(0..6, |j| {
                let total = team
                    .vector_scan(0..10, Sum, odd, |k, before, own| rows[[t, j, k]] = before + own);
                assert_eq!(total, 100);
            });
        });
        exec.parallel_for("nest", policy, nest)?;
        assert!(outer.to_vec()?.into_iter().eq((0..600).map(|at| (at % 300) * (at % 300))));
        assert!(inner.to_vec()?.into_iter().eq((0..120usize).map(|at| (at % 10 + 1).pow(2))));
    }
    Ok(())
}

fn scratch_starts_as_zeros_and_is_shared_within_a_team<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let near = Scratch::<u16, 2>::level_0("near", [3, 33])?;
    let far = Scratch::<f64, 1>::level_1("far", 99)?;
    let total = Scratch::<u32, 0>::level_0("total", [])?.atomic();
    let reverse = kernel!(|team: Team| {
        let mark = team.league_rank();
        team.parallel_for(0..99, |i: usize| {
            near[[i / 33, i % 33]] += (mark + i) as u16;
            far[i] += mark as f64;
            total.add([], 1);
        });
        team.barrier();
        let right = |i: usize| {
            near[[2 - i / 33, 32 - i % 33]] as usize + i == mark + 98 && far[98 - i] == mark as f64
        };
        team.parallel_reduce(0..99, Sum, |i| right(i) as u32) + total[[]]
    });
    let policy = TeamPolicy::new(40).vector_length(2).launch_bounds(32, 2);
    assert_eq!(exec.parallel_reduce("reverse", policy, Sum, reverse)?, 40 * 198);
    Ok(())
}

fn many_teams_with_large_scratch<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const WORDS: usize = 2_150_000 / 8;
    let scratch = Scratch::<u64, 1>::level_1("scratch", WORDS)?;
    let mismatches = kernel!(|team: Team| {
        let rank = team.league_rank() as u64;
        let spread = |k: usize| k * (WORDS - 1) / 99;
        team.parallel_for(0..100, |k| scratch[spread(k)] += rank);
        team.barrier();
        team.parallel_reduce(0..100, Sum, |k| (scratch[spread(99 - k)] != rank) as u32)
    });
    assert_eq!(
        exec.parallel_reduce("ranks", TeamPolicy::new(1297).team_size(8), Sum, mismatches)?,
        0
    );
    Ok(())
}

fn a_loop_of_barriers_may_end_by_its_data<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let cells = Scratch::<u32, 1>::level_0("cells", 50)?;
    let rounds = kernel!(|team: Team| {
        team.parallel_for(0..50, |i| cells[i] = i << team.league_rank());
        let mut rounds = 0;
        loop {
            team.barrier();
            if team.parallel_reduce(0..50, Max, |i| cells[i]) == 0 {
                return rounds;
            }
            team.parallel_for(0..50, |i| cells[i] /= 2);
            rounds += 1;
        }
    });
    assert_eq!(
        exec.parallel_reduce("halve", TeamPolicy::new(3).team_size(16), Sum, rounds)?,
        6 + 7 + 8
    );
    Ok(())
}
