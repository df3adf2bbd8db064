//! The analysis of work graphs, which is the same on every backend.

use granum_tasks::{WorkGraph, work};
use space_core::{Error, ExecutionSpace, Result, Serial};

fn from_csr(offsets: &[i64], dependencies: &[i8]) -> Result<WorkGraph<Serial>> {
    let exec = Serial::new()?;
    let offsets = exec.view_from_slice("offsets", offsets)?;
    let dependencies = exec.view_from_slice("dependencies", dependencies)?;
    WorkGraph::from_csr(&exec, "g", &offsets, &dependencies)
}

fn from_lists(lists: &[&[usize]]) -> Result<WorkGraph<Serial>> {
    WorkGraph::new(&Serial::new()?, "g", lists.len(), |item| lists[item].iter().copied())
}

#[test]
fn malformed_dependencies_are_named() {
    let cases = [
        (
            from_csr(&[], &[]),
            "there are no offsets, but there must be one more than there are items",
        ),
        (from_csr(&[1, 1], &[0]), "the first offset is 1, but must be 0"),
        (from_csr(&[0, 9, 1], &[1]), "the offsets of item 1 decrease from 9 to 1"),
        (from_csr(&[0, -1, 0], &[]), "the offsets of item 0 decrease from 0 to -1"),
        (from_csr(&[0, 0, 2], &[0]), "the last offset is 2, but there are 1 dependencies"),
        (from_csr(&[0, 0, 1], &[0, 0]), "the last offset is 1, but there are 2 dependencies"),
        (from_csr(&[0, 0, 1], &[2]), "item 1 depends on 2, but the items are 0..2"),
        (from_csr(&[0, 1, 1], &[-1]), "item 0 depends on -1, but the items are 0..2"),
        (from_lists(&[&[], &[0, 2]]), "item 1 depends on 2, but the items are 0..2"),
    ];
    for (outcome, problem) in cases {
        let expected = format!("work graph \"g\" has invalid dependencies: {problem}");
        assert_eq!(outcome.unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_cycle_is_named_without_the_items_that_lead_to_it() {
    let cases: [(&[&[usize]], _); 2] = [
        (&[&[], &[0, 1]], "1 -> 1"),
        (&[&[1], &[5, 3], &[4], &[5, 2], &[3], &[]], "3 -> 2 -> 4 -> 3"),
    ];
    for (lists, cycle) in cases {
        assert_eq!(
            from_lists(lists).unwrap_err().to_string(),
            format!(
                "work graph \"g\" has a cycle, in which each item depends on the next: {cycle}"
            )
        );
    }
}

#[test]
fn a_long_cycle_has_all_its_items_and_a_short_message() -> Result<()> {
    let error = WorkGraph::new(&Serial::new()?, "g", 1000, |item| [(item + 1) % 1000]).unwrap_err();
    assert!(error.to_string().ends_with(" -> 10 -> 11 -> (988 more) -> 0"), "{error}");
    assert!(matches!(error, Error::Cycle { items, .. } if items.iter().copied().eq(0..1000)));
    Ok(())
}

#[test]
fn a_deep_graph_with_many_paths_is_analysed_and_takes_one_launch() -> Result<()> {
    // A recursive search would overflow its stack, and a search of every path would never finish.
    let len = 300_000;
    let graph = WorkGraph::new(&Serial::new()?, "g", len, |item| item + 1..len.min(item + 3))?;
    assert_eq!((graph.len(), graph.levels(), graph.launches()), (len, len, 1));
    Ok(())
}

#[test]
fn the_grain_decides_which_levels_share_a_launch() -> Result<()> {
    // The levels have 1, 2, 1 and 1 items.
    let diamond = || from_lists(&[&[], &[0], &[0], &[1, 2], &[3]]);
    assert_eq!(diamond()?.grain(1)?.launches(), 3);
    assert_eq!(diamond()?.grain(2)?.launches(), 1);
    let error = diamond()?.grain(0).unwrap_err();
    assert_eq!(error.to_string(), "\"g\": its grain must be at least one item");
    Ok(())
}

#[test]
fn the_code_may_return_early_and_use_the_names_of_the_macro() -> Result<()> {
    let exec = Serial::new()?;
    let graph = from_lists(&[&[], &[0], &[0], &[2]])?.grain(usize::MAX)?.strict();
    let mut values = exec.new_view::<usize, 1>("values", 4)?;
    let stage = values.shared();
    let stage_items = 10;
    let stage_team = 5;
    graph.run(
        &exec,
        "names",
        work!(|item| {
            if item == 1 {
                return;
            }
            stage[item] = stage_items * item + stage_team;
        }),
    )?;
    assert_eq!(values.to_vec()?, [5, 0, 25, 35]);
    Ok(())
}
