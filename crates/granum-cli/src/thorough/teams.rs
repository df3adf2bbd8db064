//! Checks teams. Their barriers and vector lanes are the features that depend most on the width of
//! the hardware's warps.

use anyhow::{Context, Result};
use granum::prelude::{ExecutionSpace, Scratch, Sum, Team, TeamPolicy, kernel};

use super::compare;

const TEAMS: usize = 37;

/// Runs `check` with three shapes of team: the automatic one, one whose size is not a power of two,
/// and one in which each thread has 32 lanes, a full warp.
fn for_each_shape(check: impl Fn(TeamPolicy) -> Result<()>) -> Result<()> {
    check(TeamPolicy::new(TEAMS)).context("with the automatic shape")?;
    [(5, 4), (6, 32)].into_iter().try_for_each(|(threads, lanes)| {
        let policy = TeamPolicy::new(TEAMS).team_size(threads).vector_length(lanes);
        check(policy).with_context(|| format!("with {threads} threads of {lanes} lanes"))
    })
}

/// Checks scratch and barriers by rotating an array between the two levels of scratch. In each
/// iteration, every thread reads what other threads wrote before the barrier.
pub(super) fn scratch<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const LENGTH: usize = 300;
    const ROUNDS: usize = 3;

    let near = Scratch::<u32, 1>::level_0("near", LENGTH)?;
    let far = Scratch::<u32, 1>::level_1("far", LENGTH)?;
    let visits = Scratch::<u32, 0>::level_0("visits", [])?.atomic();
    for_each_shape(|policy| {
        let mut results = exec.new_view::<u32, 2>("results", [TEAMS, LENGTH])?;
        let result = results.shared();
        let rotate = kernel!(|team: Team| {
            let own = team.league_rank();
            // This relies on scratch being zero at the start.
            team.parallel_for(0..LENGTH, |i| near[i] += far[i] + (own * LENGTH + i) as u32);
            for _ in 0..ROUNDS {
                team.barrier();
                team.parallel_for(0..LENGTH, |i| far[i] = near[(i + 100) % LENGTH]);
                team.barrier();
                team.parallel_for(0..LENGTH, |i| {
                    near[i] = far[(i + 1) % LENGTH];
                    visits.add([], 1);
                });
            }
            team.barrier();
            team.parallel_for(0..LENGTH, |i| result[[own, i]] = near[i] + visits[[]]);
        });
        exec.parallel_for("rotate", policy, rotate)?;
        let rotated = |index| index / LENGTH * LENGTH + (index + 101 * ROUNDS) % LENGTH;
        let expected = |index| (rotated(index) + ROUNDS * LENGTH) as u32;
        compare::elements("the rotated scratch", &results.to_vec()?, expected)
    })
}

pub(super) fn collectives<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const ROWS: usize = 11;
    const COLUMNS: usize = 70;

    let square = |count: usize| count * count;
    for_each_shape(|policy| {
        let mut by_threads = exec.new_view::<usize, 2>("by threads", [TEAMS, COLUMNS])?;
        let mut by_lanes = exec.new_view::<usize, 3>("by lanes", [TEAMS, ROWS, COLUMNS])?;
        let mut agreed = exec.new_view::<usize, 1>("agreed", TEAMS)?;
        let thread_sums = by_threads.shared();
        let lane_sums = by_lanes.shared();
        let agreement = agreed.shared();
        let nest = kernel!(|team: Team| {
            let own = team.league_rank();
            let odd = |i: usize| 2 * i + 1;
            team.parallel_scan(0..COLUMNS, Sum, odd, |i, before, _| thread_sums[[own, i]] = before);
            team.parallel_for(0..ROWS, |row| {
                team.vector_scan(0..COLUMNS, Sum, odd, |i, sum, _| lane_sums[[own, row, i]] = sum);
            });
            let last = team.broadcast(team.rank() + own, team.size() - 1) + 1 - team.size();
            let single = team.single(|| own + 1);
            team.parallel_for(0..1, |_| agreement[own] = last + single);
            team.parallel_reduce(0..ROWS, Sum, |_| team.vector_reduce(0..COLUMNS, Sum, odd))
        });
        let total = exec.parallel_reduce("nest", policy, Sum, nest)?;
        compare::elements("a scan by threads", &by_threads.to_vec()?, |i| square(i % COLUMNS))?;
        compare::elements("a scan by lanes", &by_lanes.to_vec()?, |i| square(i % COLUMNS))?;
        compare::elements("`broadcast` plus `single`", &agreed.to_vec()?, |own| 2 * own + 1)?;
        compare::value("the nested reduction", total, TEAMS * ROWS * square(COLUMNS))
    })
}
