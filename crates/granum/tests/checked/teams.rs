//! Data races between teams, between the threads of a team, and between the lanes of a thread.

use granum::Checks;
use granum::prelude::*;

use crate::{checked, found};

#[test]
fn a_barrier_is_missing_after_scratch_is_filled() -> Result<()> {
    let exec = checked();
    let tile = Scratch::<usize, 1>::level_0("tile", 64)?;
    let reverse = |waits: bool| {
        let reverse = kernel!(|team: Team| {
            team.parallel_for(0..64usize, |k| tile[k] = k);
            if waits {
                team.barrier();
            }
            team.parallel_reduce(0..64usize, Sum, |k| k * tile[63 - k])
        });
        exec.parallel_reduce("reverse", TeamPolicy::new(2), Sum, reverse)
    };
    found(reverse(false), Checks::RACES)
        .at("tile", &[63])
        .by(&[(&[0], "tile[k] = k"), (&[0], "tile[63 - k]")])
        .saying(r#"on the scratch "tile" at index 63: thread 63 of team 0 wrote it"#)
        .saying("with no barrier between");
    assert_eq!(reverse(true)?, 2 * (0..64).map(|k| k * (63 - k)).sum::<usize>());
    Ok(())
}

#[test]
fn a_barrier_is_missing_before_scratch_is_filled_again() -> Result<()> {
    let exec = checked();
    let tile = Scratch::<u32, 1>::level_1("tile", 8)?;
    let mut sums = exec.new_view::<u32, 1>("sums", 8)?;
    let out = sums.shared();
    let rounds = kernel!(|team: Team| {
        for round in 0..3 {
            team.parallel_for(0..8, |k| tile[k] = round);
            team.barrier();
            team.parallel_for(0..8, |k| out[k] += tile[(k + 1) % 8]);
        }
    });
    found(exec.parallel_for("rounds", TeamPolicy::new(1), rounds), Checks::RACES)
        .at("tile", &[0])
        .by(&[(&[0], "out[k] +="), (&[0], "tile[k] = round")]);
    Ok(())
}

#[test]
fn a_barrier_that_is_skipped_orders_nothing() -> Result<()> {
    let exec = checked();
    let tile = Scratch::<usize, 1>::level_0("tile", 2)?;
    // The convergence pass adds a barrier to this loop. That barrier must not hide the race.
    let rounds = kernel!(|team: Team| {
        let mut round = 0;
        while round < 2 {
            if round == 5 {
                team.barrier();
            }
            if team.rank() == round {
                tile[0] += 1;
            }
            round += 1;
        }
    });
    found(exec.parallel_for("rounds", TeamPolicy::new(1), rounds), Checks::RACES).at("tile", &[0]);
    Ok(())
}

#[test]
fn every_thread_adds_the_teams_result() -> Result<()> {
    let exec = checked();
    let mut y = exec.new_view::<u32, 1>("y", 3)?;
    let out = y.shared();
    let adds =
        kernel!(|team: Team| out[team.league_rank()] += team.parallel_reduce(0..9, Sum, |k| k));
    found(exec.parallel_for("adds", TeamPolicy::new(3), adds), Checks::RACES).at("y", &[0]);
    // A plain store is harmless, because all threads store the same value.
    let stores =
        kernel!(|team: Team| out[team.league_rank()] = team.parallel_reduce(0..9, Sum, |k| k));
    exec.parallel_for("stores", TeamPolicy::new(3), stores)?;
    assert_eq!(y.to_vec()?, [36; 3]);
    Ok(())
}

#[test]
fn threads_store_their_own_values_which_happen_to_be_equal() -> Result<()> {
    let exec = checked();
    let x = exec.view_from_slice("x", &[1.0; 8])?;
    let coarse = Scratch::<f64, 1>::level_0("coarse", 4)?;
    let restrict = kernel!(|team: Team| team.parallel_for(0..8, |k| coarse[k / 2] = x[k]));
    found(exec.parallel_for("restrict", TeamPolicy::new(1), restrict), Checks::RACES)
        .at("coarse", &[0]);
    Ok(())
}

#[test]
fn one_thread_overwrites_what_all_have_stored() -> Result<()> {
    let exec = checked();
    let flag = Scratch::<u32, 1>::level_0("flag", 1)?;
    let raise = kernel!(|team: Team| {
        flag[0] = 0;
        if team.rank() == 0 {
            flag[0] = 1;
        }
    });
    found(exec.parallel_for("raise", TeamPolicy::new(1), raise), Checks::RACES)
        .by(&[(&[0], "flag[0] = 0"), (&[0], "flag[0] = 1")]);
    Ok(())
}

#[test]
fn a_barrier_does_not_order_two_teams() -> Result<()> {
    let exec = checked();
    let mut x = exec.new_view::<u32, 1>("x", 3)?;
    let all = x.shared();
    let pass_on = kernel!(|team: Team| {
        team.single(|| all[team.league_rank() + 1] = 1);
        team.barrier();
        all[team.league_rank()]
    });
    found(exec.parallel_reduce("pass on", TeamPolicy::new(2), Sum, pass_on), Checks::RACES)
        .at("x", &[1])
        .by(&[(&[0], "team.single"), (&[1], "all[team.league_rank()]")]);
    Ok(())
}

#[test]
fn lanes_add_to_one_element() -> Result<()> {
    let exec = checked();
    let mut y = exec.new_view::<f64, 2>("y", [4, 16])?;
    let out = y.shared();
    let policy = TeamPolicy::new(1).team_size(4).vector_length(8);
    let rows = kernel!(|team: Team| team
        .parallel_for(0..4, |row| team.vector_for(0..16, |_| out[[row, 0]] += 1.0)));
    found(exec.parallel_for("rows", policy, rows), Checks::RACES)
        .at("y", &[0, 0])
        .saying("lane 0 of thread 0 of team 0")
        .saying("in one vector pattern");
    // Outside a vector pattern the lanes act as one thread, and the start and the end of a pattern
    // synchronise them.
    let rows = kernel!(|team: Team| team.parallel_for(0..4, |row| {
        team.vector_for(0..16, |k| out[[row, k]] = 1.0);
        out[[row, 0]] += team.vector_reduce(0..16, Sum, |k| out[[row, 15 - k]]);
    }));
    exec.parallel_for("rows", policy, rows)?;
    assert_eq!(y.to_vec()?[48..50], [17.0, 1.0]);
    Ok(())
}

#[test]
fn a_histogram_is_read_before_all_have_added_to_it() -> Result<()> {
    let exec = checked();
    let bins = Scratch::<u32, 1>::level_0("bins", 4)?.atomic();
    let count = |waits: bool| {
        let count = kernel!(|team: Team| {
            team.parallel_for(0..100, |k| bins.add(k % 4, 1));
            if waits {
                team.barrier();
            }
            bins[3]
        });
        exec.parallel_reduce("count", TeamPolicy::new(1), Sum, count)
    };
    found(count(false), Checks::RACES)
        .at("bins", &[3])
        .by(&[(&[0], "bins.add"), (&[0], "bins[3]")]);
    assert_eq!(count(true)?, 25);
    Ok(())
}

#[test]
fn a_team_has_many_threads_and_lanes() -> Result<()> {
    let exec = checked();
    let shape = kernel!(|team: Team| [team.size(), team.vector_length()]);
    assert_eq!(exec.parallel_reduce("default", TeamPolicy::new(1), Sum, shape)?, [256, 1]);
    assert_eq!(
        exec.parallel_reduce("lanes", TeamPolicy::new(1).vector_length(64), Sum, shape)?,
        [8, 32]
    );
    Ok(())
}
