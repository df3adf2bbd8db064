//! The errors and the defaults of a task pool, which are the same on every backend.

use granum_tasks::{Step, Task, TaskPool, task};
use space_core::{ConstView, Error, ExecutionSpace, HostSpace, Result, Serial, View, device};

type Pool = TaskPool<Serial, u64, u64>;

/// Counts the leaves of a full binary tree, whose depth is the state.
#[device(crate = space_core)]
fn count_leaves(task: Task<u64, u64>) -> Step<u64, u64> {
    match (task.state(), task.round()) {
        (0, _) => task.finish(1),
        (depth, 0) => {
            task.spawn(depth - 1);
            task.spawn(depth - 1);
            task.respawn(depth)
        }
        _ => task.finish(task.result(0) + task.result(1)),
    }
}

fn leaves(
    pool: &mut Pool,
    depths: &ConstView<u64, 1, HostSpace>,
    counts: &mut View<u64, 1, HostSpace>,
) -> Result<()> {
    pool.run_all(&Serial::new()?, "leaves", depths, counts, task!(|task| count_leaves(task)))
}

#[test]
fn the_default_wave_size_lets_a_tree_outgrow_the_pool() -> Result<()> {
    let mut pool = Pool::new(&Serial::new()?, "p", 2000)?.strict();
    let depths = View::from_slice("depths", &[14, 0, 3])?;
    let mut counts = View::new("counts", 3)?;
    leaves(&mut pool, &depths, &mut counts)?;
    assert_eq!(counts.to_vec()?, [1 << 14, 1, 8]);
    Ok(())
}

#[test]
fn a_pool_without_slots_is_full_for_its_root() -> Result<()> {
    let mut pool = Pool::new(&Serial::new()?, "p", 0)?;
    let depths = View::from_slice("depths", &[0])?;
    let error = leaves(&mut pool, &depths, &mut View::new("counts", 1)?).unwrap_err();
    assert!(matches!(error, Error::TaskPoolFull { needed: 1, capacity: 0, .. }), "{error}");
    Ok(())
}

#[test]
fn sizes_that_do_not_suit_are_refused() -> Result<()> {
    let exec = Serial::new()?;
    assert!(matches!(Pool::new(&exec, "p", usize::MAX), Err(Error::TooLarge { .. })));
    for size in [0, 9] {
        let error = Pool::new(&exec, "p", 8)?.wave_size(size).unwrap_err();
        let expected = format!("\"p\": its wave size is {size}, but must be in 1..=8");
        assert_eq!(error.to_string(), expected);
    }
    Ok(())
}

#[test]
fn results_must_match_the_roots_and_lie_apart_from_them() -> Result<()> {
    let mut pool = Pool::new(&Serial::new()?, "p", 8)?;
    let depths = View::from_slice("depths", &[1, 1])?;
    let error = leaves(&mut pool, &depths, &mut View::new("counts", 3)?).unwrap_err();
    assert_eq!(error.to_string(), "\"counts\": its length is 3, but there are 2 roots");
    let error = leaves(&mut pool, &depths, &mut depths.clone()).unwrap_err();
    assert_eq!(error.to_string(), "\"depths\": it must not share memory with \"depths\"");
    Ok(())
}

#[test]
fn a_run_cannot_be_recorded() -> Result<()> {
    let exec = Serial::new()?;
    let mut pool = Pool::new(&exec, "p", 8)?;
    let recorded = exec.record("graph", |exec| {
        pool.run(exec, "leaves", 1, task!(|task| count_leaves(task))).map(drop)
    });
    assert!(matches!(recorded, Err(Error::Unrecordable { .. })), "{recorded:?}");
    Ok(())
}

#[test]
fn asking_for_the_result_of_no_child_is_a_fault() -> Result<()> {
    let exec = Serial::new()?;
    let mut pool = Pool::new(&exec, "p", 8)?;
    let error = pool.run(&exec, "early", 0, task!(|task| task.finish(task.result(0)))).unwrap_err();
    assert!(error.to_string().contains("a task asked for result 0, but has 0 children"), "{error}");
    Ok(())
}
