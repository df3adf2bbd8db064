//! Tests `granum::tasks::TaskPool`. All tests use one kernel, which interprets a *script* that
//! determines the shape of the task tree.

use granum::prelude::*;
use granum::tasks::{TaskPool, task};

use crate::harness::Case;
use crate::support::message;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        results_are_those_of_a_recursion_for_any_wave_size,
        slots_are_reused,
        a_full_pool_is_an_error_and_runs_again,
        a_fault_is_reported_and_the_pool_runs_again,
    ]
}

/// A line of a script, which says what a task does in one round. It has the minimum and maximum
/// number of children to spawn, the line at which the children start, and the task's own next line
/// or `END`.
type Line = [u64; 4];

/// A task's current line, and a hash of all the values that the task has seen.
type State = [u64; 2];

type Pool<E> = TaskPool<E, State, u64>;

const END: u64 = u64::MAX;
const LEAF: Line = [0, 0, 0, END];

/// Mixes a value into a hash. The result depends on the order in which values are mixed in.
#[device]
fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 7
}

/// The result of each root task, and the number of times that each line ran.
#[derive(Debug, PartialEq)]
struct Outcome {
    results: Vec<u64>,
    visits: Vec<u64>,
}

fn run<E: ExecutionSpace>(
    exec: &E,
    pool: &mut Pool<E>,
    script: &[Line],
    roots: u64,
) -> Result<Outcome> {
    let script = exec.view_from_slice("script", script)?;
    let roots: Vec<_> = (0..roots).map(|root| [0, root]).collect();
    let roots = exec.view_from_slice("roots", &roots)?;
    let mut results = exec.new_view::<u64, 1>("results", roots.len())?;
    let mut visits = exec.new_view::<u64, 1>("visits", script.len())?;
    let counter = visits.atomic();
    pool.run_all(
        exec,
        "script",
        &roots,
        &mut results,
        task!(|task| {
            let [line, seen] = task.state();
            let [least, most, child_line, next] = script[line];
            counter.add(line, 1);
            let mut hash = mix(seen, task.round() as u64);
            for child in 0..least + hash % (most - least + 1) {
                task.spawn([child_line, mix(hash, child)]);
            }
            // Spawning new children must not overwrite the results of the previous round's
            // children.
            for child in 0..task.children() {
                hash = mix(hash, task.result(child));
            }
            if next == END { task.finish(hash) } else { task.respawn([next, hash]) }
        }),
    )?;
    Ok(Outcome { results: results.to_vec()?, visits: visits.to_vec()? })
}

fn expected(script: &[Line], roots: u64) -> Outcome {
    fn recurse(script: &[Line], mut line: u64, mut hash: u64, visits: &mut [u64]) -> u64 {
        let mut round = 0;
        let mut results = Vec::new();
        while line != END {
            let [least, most, child_line, next] = script[line as usize];
            visits[line as usize] += 1;
            let start = mix(hash, round);
            hash = results.into_iter().fold(start, mix);
            results = (0..least + start % (most - least + 1))
                .map(|child| recurse(script, child_line, mix(start, child), visits))
                .collect();
            line = next;
            round += 1;
        }
        hash
    }
    let mut visits = vec![0; script.len()];
    let results = (0..roots).map(|root| recurse(script, 0, root, &mut visits)).collect();
    Outcome { results, visits }
}

/// Returns the script of a complete tree. Each inner task spawns `children` children, and then
/// respawns once to collect their results.
fn tree(children: u64, generations: u64) -> Vec<Line> {
    let parents = (1..=generations).map(|next| [children, children, next, generations]);
    parents.chain([LEAF]).collect()
}

fn results_are_those_of_a_recursion_for_any_wave_size<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // The task that starts at line 0 spawns children in three rounds. Line 3 may respawn without
    // any children, and line 4 finishes although it has just spawned children.
    let irregular = [
        [1, 3, 3, 1],
        [0, 4, 5, 2],
        [0, 2, 6, 6],
        [0, 3, 5, 4],
        [0, 2, 5, END],
        [0, 2, 6, 6],
        LEAF,
    ];
    let scripts: [(&[Line], _, &[usize]); 5] = [
        (&[LEAF], 0, &[1]),
        (&irregular, 2, &[1]),
        (&irregular, 40, &[13, 600]),
        (&tree(700, 1), 2, &[300]),
        (&tree(1, 30), 3, &[2]),
    ];
    for (script, roots, wave_sizes) in scripts {
        for &size in wave_sizes {
            let mut pool = Pool::new(exec, "pool", 2000)?.wave_size(size)?;
            assert_eq!(run(exec, &mut pool, script, roots)?, expected(script, roots), "{size}");
        }
    }
    Ok(())
}

fn slots_are_reused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // The tree has 3,280 tasks, but the capacity is only the bound that the documentation states.
    let script = tree(3, 7);
    let mut pool = Pool::new(exec, "pool", 50 * (1 + 3 * 7))?.wave_size(50)?;
    assert_eq!(run(exec, &mut pool, &script, 1)?, expected(&script, 1));
    assert_eq!(pool.most_used(), 1 + 3 + 9 + 27 + 81 + 3 * (3 * 50));

    let mut pool = Pool::new(exec, "pool", 8)?.wave_size(8)?;
    assert_eq!(run(exec, &mut pool, &[LEAF], 30)?, expected(&[LEAF], 30));
    Ok(())
}

fn a_full_pool_is_an_error_and_runs_again<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut pool = Pool::new(exec, "pool", 1 + 9 + 81)?.wave_size(9)?;
    let endless = vec![[2, 2, 0, 0]];
    let one_too_many = vec![[91, 91, 1, 1], LEAF];
    for (script, needed) in [(one_too_many, 92), (tree(10, 2), 101), (endless, 31 + 4 * 18)] {
        assert_eq!(
            run(exec, &mut pool, &script, 1).unwrap_err().to_string(),
            format!(
                "the task pool \"pool\" is full: \"script\" needs at least {needed} slots, but its \
                 capacity is 91"
            )
        );
        let exact_fit = tree(9, 2);
        assert_eq!(run(exec, &mut pool, &exact_fit, 1)?, expected(&exact_fit, 1));
    }
    Ok(())
}

fn a_fault_is_reported_and_the_pool_runs_again<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut pool = Pool::new(exec, "pool", 200)?.wave_size(20)?;
    let error = run(exec, &mut pool, &[[4, 4, 1, END], [3, 3, 2, END]], 2).unwrap_err();
    assert_eq!(
        message::<E>(&error),
        "kernel \"script\" read \"script\" at index 2, but its extent is 2"
    );
    let script = tree(4, 3);
    assert_eq!(run(exec, &mut pool, &script, 2)?, expected(&script, 2));
    Ok(())
}
