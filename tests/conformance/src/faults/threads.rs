//! Tests which host thread receives a fault: the thread that launched the kernel, a thread that
//! needs the kernel's results, or a thread that fences. A thread that merely shares the instance
//! must not receive it.

use std::sync::Barrier;
use std::thread;

use granum::prelude::*;

use super::shifted;
use crate::harness::Case;
use crate::support::{Vector, is_host};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        an_unrelated_thread_is_not_told_but_a_fence_is,
        a_thread_that_needs_the_results_is_told,
        each_of_many_threads_gets_its_own_fault,
        each_thread_that_replays_a_graph_gets_its_own_fault,
    ]
}

const LENGTH: usize = 100;

/// Returns an input vector of ones and an output vector.
fn vectors<E: ExecutionSpace>(exec: &E) -> Result<(Vector<u32, E>, Vector<u32, E>)> {
    Ok((exec.view_from_slice("x", &[1; LENGTH])?, exec.new_view("y", LENGTH)?))
}

fn sum<E: ExecutionSpace>(exec: &E, y: &Vector<u32, E>) -> Result<u32> {
    exec.parallel_reduce("sum", 0..LENGTH, Sum, kernel!(|i| y[i]))
}

fn in_a_new_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[track_caller]
fn assert_fault_of<T>(outcome: Result<T>, label: &str) {
    match outcome.map(drop) {
        Err(Error::OutOfBounds { kernel, .. }) => assert_eq!(kernel, label),
        other => panic!("the fault of {label:?} is missing: {other:?}"),
    }
}

fn an_unrelated_thread_is_not_told_but_a_fence_is<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (x, mut y) = vectors(exec)?;
    let launched = in_a_new_thread(|| shifted(exec, "bad", &mut y, &x, 1));
    // The unrelated work reads the same input, and may reuse the memory of the failed kernel's
    // output.
    drop(y);
    let unrelated = || {
        let mut z = exec.new_view("z", LENGTH)?;
        shifted(exec, "good", &mut z, &x, 0)?;
        assert_eq!(sum(exec, &z)?, LENGTH as u32);
        assert_eq!(z.to_vec()?, [1; LENGTH]);
        z.fill(2)
    };
    in_a_new_thread(unrelated)?;
    unrelated()?;
    assert_fault_of(launched.and_then(|()| exec.fence("for any fault")), "bad");
    exec.fence("for no fault")
}

fn a_thread_that_needs_the_results_is_told<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (x, mut y) = vectors(exec)?;
    let launched = in_a_new_thread(|| shifted(exec, "read", &mut y, &x, 1));
    assert_fault_of(launched.and_then(|()| y.to_vec()), "read");

    // The fault must survive a chain of dependent launches from more threads than an instance keeps
    // track of.
    let mut z = exec.new_view("z", LENGTH)?;
    let launched = in_a_new_thread(|| shifted(exec, "first", &mut y, &x, 1)).and_then(|()| {
        (0..300).try_for_each(|_| {
            std::mem::swap(&mut y, &mut z);
            in_a_new_thread(|| shifted(exec, "later", &mut y, &z, 0))
        })
    });
    assert_fault_of(launched.and_then(|()| in_a_new_thread(|| sum(exec, &y))), "first");
    Ok(())
}

/// There are more threads than a device has fault records, and all threads launch before any of
/// them waits.
fn each_of_many_threads_gets_its_own_fault<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let count = if is_host::<E>() { 4 } else { 70 };
    let (x, mut y) = vectors(exec)?;
    shifted(exec, "compile", &mut y, &x, 0)?;
    let outputs = (0..count).map(|_| exec.new_view("y", LENGTH)).collect::<Result<Vec<_>>>()?;
    let all_launched = Barrier::new(count);
    let work = |number: usize, mut y: Vector<u32, E>| {
        let label = format!("thread {number}");
        let is_bad = !number.is_multiple_of(4);
        let launched = shifted(exec, &label, &mut y, &x, is_bad.into());
        all_launched.wait();
        // A thread receives its own fault from any wait, even a wait that does not involve the
        // kernel's output.
        let waited =
            launched.and_then(|()| sum(exec, if number.is_multiple_of(2) { &y } else { &x }));
        if is_bad {
            assert_fault_of(waited, &label)
        } else {
            assert_eq!(waited.unwrap(), LENGTH as u32)
        }
    };
    thread::scope(|scope| {
        for (number, y) in outputs.into_iter().enumerate() {
            scope.spawn(move || work(number, y));
        }
    });
    Ok(())
}

fn each_thread_that_replays_a_graph_gets_its_own_fault<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (x, mut y) = vectors(exec)?;
    let mut z = exec.new_view("z", LENGTH)?;
    let one = exec.record("one", |exec| shifted(exec, "one", &mut y, &x, 1))?;
    let two = exec.record("two", |exec| shifted(exec, "two", &mut z, &x, 1))?;
    let first = in_a_new_thread(|| one.launch());
    assert_eq!(sum(exec, &x)?, LENGTH as u32);
    let second = in_a_new_thread(|| two.launch().and_then(|()| sum(exec, &x)));
    assert_fault_of(second, "two");
    assert_fault_of(first.and_then(|()| y.to_vec()), "one");
    Ok(())
}
