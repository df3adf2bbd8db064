//! Tests faults in team kernels. A team in which a thread fails must never hang at a barrier or
//! another collective.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_bounds_miss_among_barriers_is_an_error,
        a_failed_team_leaves_a_loop_that_would_not_end,
        threads_that_part_before_a_barrier_are_an_error,
        unsuitable_scratch_and_teams_are_refused,
    ]
}

fn a_bounds_miss_among_barriers_is_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1u32; 64])?;
    let tile = Scratch::<u32, 1>::level_0("tile", 64)?;
    // `site` selects where the out-of-bounds index occurs: in a lane, in a thread, in the scratch,
    // in `single`, in a loop's bound, or nowhere.
    let launch = |site: u32| {
        let work = kernel!(|team: Team| {
            let miss = |here: u32, chosen: bool| {
                if site == here && chosen && team.league_rank() == 1 { 64 + here } else { 0 }
            };
            let rounds = 3 * x[miss(4, team.rank() + 1 == team.size())];
            for round in 0..rounds {
                team.parallel_for(0..64, |i| {
                    let sum = team.vector_reduce(0..5, Sum, |k| x[miss(0, i == 9 && k == 3)]);
                    tile[i] = sum + x[miss(1, i == 63 && round == 1)];
                });
                team.barrier();
                team.parallel_reduce(0..64, Sum, |i| tile[miss(2, i == 30)]);
                team.single(|| x[miss(3, round == 2)]);
            }
            tile[63]
        });
        exec.parallel_reduce("work", TeamPolicy::new(4).team_size(8).vector_length(4), Sum, work)
    };
    for (site, view) in (0..).zip(["x", "x", "tile", "x", "x"]) {
        let expected =
            format!("kernel \"work\" read {view:?} at index {}, but its extent is 64", 64 + site);
        assert_eq!(message::<E>(&launch(site).unwrap_err()), expected);
    }
    assert_eq!(launch(5)?, 24);
    Ok(())
}

fn a_failed_team_leaves_a_loop_that_would_not_end<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let step = 0;
    let meets = false;
    let stuck = kernel!(|team: Team| {
        assert!(step > 0, "no step");
        let mut k = 0;
        while k < 10 {
            if meets {
                team.barrier();
            }
            k += step;
        }
    });
    let error = failure(exec, exec.parallel_for("stuck", TeamPolicy::new(2), stuck));
    assert_eq!(message::<E>(&error), "kernel \"stuck\" panicked: no step");
    Ok(())
}

fn threads_that_part_before_a_barrier_are_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut size = exec.new_view("size", [])?;
    let threads = size.shared();
    let part = kernel!(|team: Team| {
        threads[[]] = team.size();
        let is_first = team.rank() == 0;
        if is_first {
            team.barrier();
        }
    });
    let outcome = exec
        .parallel_for("part", TeamPolicy::new(2), part)
        .and_then(|()| exec.fence("for the failure"));
    let expected =
        "kernel \"part\" panicked: the threads of a team took different ways to a collective";
    assert_eq!(
        outcome.err().map(|error| message::<E>(&error)),
        (size.value()? > 1).then(|| expected.to_owned())
    );
    Ok(())
}

fn unsuitable_scratch_and_teams_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let large = Scratch::<f64, 1>::level_0("large", 5000)?;
    let teams = TeamPolicy::new(1);
    let touch = kernel!(|_| large[0] = 1.0);
    let refusals = [
        (
            exec.parallel_for("k", teams, touch),
            "has 40000 bytes of scratch of level 0, but 32768 is the most: use level 1",
        ),
        (exec.parallel_for("k", teams.team_size(0), touch), "asks for no threads or no lanes"),
        (
            exec.parallel_for("k", 0..1, kernel!(|_| large[0] = 1.0)),
            "captures the scratch \"large\", but its policy is no `TeamPolicy`",
        ),
    ];
    for (launched, problem) in refusals {
        assert_eq!(failure(exec, launched).to_string(), format!("kernel \"k\" {problem}"));
    }
    Ok(())
}
