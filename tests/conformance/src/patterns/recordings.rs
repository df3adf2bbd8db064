//! Tests the calls inside `record` that run immediately instead of becoming steps of the graph.
//! Such a call must fail if it would overtake a recorded step that it conflicts with.

use std::thread;

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, increment};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_resize_cannot_overtake_a_step,
        no_call_can_overtake_a_step_that_writes,
        no_write_can_overtake_a_step_that_reads,
        no_call_on_one_side_can_overtake_a_step_on_the_other,
        calls_that_overtake_nothing_run_at_once,
        only_the_threads_that_describe_a_graph_are_held_to_its_order,
    ]
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>) {
    let error = outcome.err().expect("the call should be refused");
    assert!(matches!(error, Error::Unrecordable { .. }), "{error}");
    assert!(error.to_string().contains("would run at once"), "{error}");
}

fn a_resize_cannot_overtake_a_step<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<u64, 1>("x", 2)?;
    let refusal = exec.record("grow", |exec| {
        increment(exec, &mut x)?;
        x.resize(3)?;
        increment(exec, &mut x)
    });
    assert_eq!(
        refusal.expect_err("the resize would miss the first step").to_string(),
        "the copy into \"x\", which reads \"x\" after it is written by kernel \"increment\", cannot \
         be recorded in \"grow\": it would run at once, ahead of that step: start it on the \
         instance that `record` gives, or move it out of the recording"
    );
    assert_eq!(x.to_vec()?, [0, 0]);

    let mut dual = DualView::<u64, 1, E::Memory>::new("dual", 2)?;
    assert_refused(exec.record("grow", |exec| {
        increment(exec, dual.device_mut()?)?;
        dual.resize(3)
    }));
    assert_eq!(*dual.host()?.read()?, [0, 0]);
    Ok(())
}

fn no_call_can_overtake_a_step_that_writes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<u64, 1>("x", 2)?;
    let mut y = exec.new_view::<u64, 1>("y", 2)?;
    let earlier = exec.record("earlier", |exec| increment(exec, &mut x))?;
    let other = exec.new_instance()?;
    let graph = exec.record("graph", |recorder| {
        increment(recorder, &mut x)?;
        assert_refused(x.to_vec());
        assert_refused(x.subview(1)?.value());
        assert_refused(x.to_host().and_then(|host| host.read().map(drop)));
        assert_refused(deep_copy(&mut y, &x));
        assert_refused(x.fill(7));
        assert_refused(other.deep_copy(&mut y, &x));
        assert_refused(increment(exec, &mut x));
        assert_refused(other.lease(&x));
        assert_refused(earlier.launch());
        Ok(())
    })?;
    graph.launch()?;
    assert_eq!(x.to_vec()?, [1, 1]);
    Ok(())
}

fn no_write_can_overtake_a_step_that_reads<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.view_from_slice("x", &[1u64, 2])?;
    let mut y = exec.new_view::<u64, 1>("y", 2)?;
    let graph = exec.record("graph", |recorder| {
        recorder.deep_copy(&mut y, &x)?;
        assert_refused(x.fill(7));
        assert_refused(increment(exec, &mut x));
        assert_eq!(x.to_vec()?, [1, 2]);
        // Each replay zeroes a View that was created on the recorder, which would undo this fill.
        assert_refused(recorder.new_view::<u64, 1>("new", 1)?.fill(7));
        Ok(())
    })?;
    graph.launch()?;
    assert_eq!(y.to_vec()?, [1, 2]);
    Ok(())
}

fn no_call_on_one_side_can_overtake_a_step_on_the_other<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = DualView::<u64, 1, E::Memory>::new("x", 3)?;
    let graph = exec.record("graph", |recorder| {
        increment(recorder, x.subview(..2)?.device_mut()?)?;
        assert_refused(x.host()?.read());
        assert_refused(x.host_write_only()?.write());
        assert_refused(x.sync_host(exec).and_then(|()| x.unsynced().0.to_vec()));
        x.subview(2..)?.host_mut()?.fill(5)
    })?;
    graph.launch()?;
    assert_eq!(*x.host()?.read()?, [1, 1, 5]);
    Ok(())
}

fn calls_that_overtake_nothing_run_at_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<u64, 1>("x", 2)?;
    let graph = exec.record("graph", |recorder| {
        x.fill(5)?;
        x.resize(3)?;
        increment(recorder, &mut x.subview(..2)?)?;
        increment(exec, &mut x.subview(2..)?)?;
        let mut new = recorder.new_view::<u64, 1>("new", 1)?;
        assert_eq!(new.to_vec()?, [0]);
        recorder.fill(&mut new, 3)?;
        assert_refused(new.to_vec());
        Ok(())
    })?;
    assert_eq!(x.to_vec()?, [5, 5, 1]);
    graph.launch()?;
    assert_eq!(x.to_vec()?, [6, 6, 1]);
    Ok(())
}

fn only_the_threads_that_describe_a_graph_are_held_to_its_order<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let x: Vector<u64, E> = exec.new_view("x", 1)?;
    let graph = exec.record("graph", |recorder| {
        thread::scope(|scope| {
            let describing = scope.spawn(|| {
                increment(recorder, &mut x.clone())?;
                assert_refused(x.to_vec());
                Ok::<_, Error>(())
            });
            describing.join().unwrap()?;
            scope.spawn(|| x.clone().fill(5)).join().unwrap()
        })
    })?;
    graph.launch()?;
    assert_eq!(x.to_vec()?, [6]);
    Ok(())
}
