//! Tests the recording and replaying of graphs of kernels and copies.

use granum::Graph;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, assert_native_as_documented, failure, message, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_graph_keeps_its_dependencies_and_its_views,
        a_fault_in_a_replay_is_an_error_and_the_next_one_works,
        a_graph_refuses_waits_and_borrowed_memory,
    ]
}

fn add<E: ExecutionSpace>(exec: &E, y: &mut Vector<u64, E>, x: &Vector<u64, E>) -> Result<()> {
    exec.parallel_for("add", 0..y.len(), kernel!(|i| y[i] += x[i]))
}

fn a_graph_keeps_its_dependencies_and_its_views<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let vector = |label| exec.new_view::<u64, 1>(label, 600);
    let mut sum = vector("sum")?;
    let mut total = exec.new_view("total", [])?;
    let graph = exec.record("diamond", |exec| {
        let mut top = vector("top")?;
        let mut left = vector("left")?;
        let mut right = vector("right")?;
        slow_fill(exec, &mut top, 3)?;
        exec.deep_copy(&mut left, &top)?;
        exec.fill(&mut right, 0)?;
        add(exec, &mut right, &top)?;
        add(exec, &mut right, &left)?;
        exec.fill(&mut top, 0)?;
        add(exec, &mut sum, &right)?;
        exec.parallel_reduce_into("total", 0..600, Sum, &mut total, kernel!(|i| sum[i] + top[i]))
    })?;
    assert_native_as_documented::<E>(graph.is_native());
    assert_eq!(total.value()?, 0);
    (0..3).try_for_each(|_| graph.launch())?;
    assert_eq!(total.value()?, 600 * 18);

    slow_fill(&exec.new_instance()?, &mut sum, 100)?;
    graph.launch()?;
    drop(graph);
    assert_eq!((total.value()?, sum.to_vec()?), (600 * 106, vec![106; 600]));
    Ok(())
}

fn a_fault_in_a_replay_is_an_error_and_the_next_one_works<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let mut at = exec.new_view::<u32, 0>("at", [])?;
    let x = exec.view_from_slice("x", &[4, 5])?;
    let mut y = exec.new_view("y", 1)?;
    let graph = exec.record("lookup", |exec| {
        exec.parallel_for("lookup", 0..1, kernel!(|i| y[i] = x[at[[]]]))
    })?;
    at.fill(2)?;
    assert_eq!(
        message::<E>(&failure(exec, graph.launch())),
        "kernel \"lookup\" read \"x\" at index 2, but its extent is 2"
    );
    at.fill(1)?;
    graph.launch()?;
    assert_eq!(y.to_vec()?, [5]);
    Ok(())
}

fn a_graph_refuses_waits_and_borrowed_memory<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<u64, 1>("x", 2)?;
    let mut escaped = None;
    let refusals: [Result<Graph>; 4] = [
        exec.record("g", |exec| exec.parallel_reduce("sum", 0..2, Sum, kernel!(|i| i)).map(drop)),
        exec.record("g", |exec| exec.fence("wait")),
        exec.record("g", |exec| exec.deep_copy(&mut x, &ConstView::borrowed("slice", &[1, 2])?)),
        exec.record("g", |exec| exec.record("inner", |_| Ok(())).map(drop)),
    ];
    for refusal in refusals {
        assert!(matches!(refusal, Err(Error::Unrecordable { .. })), "{refusal:?}");
    }
    let empty = exec.record("g", |exec| {
        escaped = Some(exec.clone());
        Ok(())
    })?;
    assert!(matches!(
        escaped.expect("it was set").fill(&mut x, 1),
        Err(Error::Unrecordable { .. })
    ));
    empty.launch()?;
    assert_eq!(x.to_vec()?, [0, 0]);
    Ok(())
}
