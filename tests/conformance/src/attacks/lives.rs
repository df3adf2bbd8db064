//! Tests that safety survives when guards, leases, Views and graphs are forgotten, swapped, dropped
//! early or kept too long. One test also writes the tracing version of a function by hand, to evade
//! a bounds check.

use std::mem::{forget, swap};

use granum::__private::trace::{self, Traced};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, failure, is_host, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        a_guard_among_many_pending_writes_forgets_none,
        a_forgotten_lease_keeps_its_hold,
        a_forgotten_borrow_leaves_no_work,
        a_replaced_side_of_a_dual_view_is_an_error,
        a_graph_may_go_during_its_replay,
        a_replay_respects_a_lease,
        a_single_element_may_have_any_stride,
        a_check_in_a_dead_branch_guards_nothing,
    ];
    let ending = cases![[E]: graphs_and_guards_outlive_finalize];
    cases.extend(ending.into_iter().map(Case::isolated));
    cases
}

/// With this many pending writes, the runtime merges their ranges into one. The merged range spans
/// the element that the host is reading through a guard.
fn a_guard_among_many_pending_writes_forgets_none<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let ones = exec.view_from_slice("ones", &[1u64])?;
    let a = View::<u64, 1, E::Staging>::new("a", 72)?;
    let middle = a.subview(1..2)?;
    let guard = middle.read()?;
    for k in (0..72).filter(|k| *k != 1) {
        exec.deep_copy(&mut a.subview(k..k + 1)?, &ones)?;
    }
    drop(guard);
    let first = a.subview(0..1)?;
    assert_eq!(first.read()?[0], 1);
    Ok(())
}

fn a_forgotten_lease_keeps_its_hold<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x: Vector<u64, E> = exec.new_view("x", 1)?;
    forget(exec.lease(&x)?);
    assert!(matches!(slow_fill(exec, &mut x, 1), Err(Error::Guarded { .. })));
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

fn a_forgotten_borrow_leaves_no_work<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view("x", 2)?;
    let mut values = [0; 2];
    slow_fill(exec, &mut x, 5)?;
    let mut borrowed = View::borrowed("values", &mut values)?;
    exec.deep_copy(&mut borrowed, &x)?;
    forget(borrowed);
    assert_eq!(values, [5, 5]);
    Ok(())
}

fn a_replaced_side_of_a_dual_view_is_an_error<E: ExecutionSpace>(_: &E) -> Result<()> {
    let new = |label| DualView::<u64, 1, E::Memory>::new(label, 3);
    let mut a = new("a")?;
    let mut b = new("b")?;
    let mut c = new("c")?;
    swap(a.device_mut()?, b.device_mut()?);
    c.host_mut()?.resize(4)?;
    for dual in [a, b, c] {
        assert!(dual.host().unwrap_err().to_string().contains("a side was replaced"));
    }
    Ok(())
}

fn a_graph_may_go_during_its_replay<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (mut x, mut y, empty): (_, Vector<u64, E>, Vector<u64, E>) =
        (exec.new_view("x", 777)?, exec.new_view("y", 777)?, exec.new_view("empty", 0)?);
    let graph = exec.record("both", |exec| {
        slow_fill(exec, &mut x, 3)?;
        exec.parallel_for("copy", 0..777, kernel!(|i| y[i] = x[i] + empty.len() as u64))
    })?;
    drop(x);
    graph.launch()?;
    drop(graph);
    exec.new_instance()?.fill(&mut exec.new_view("reused", 777)?, 9u64)?;
    assert_eq!(y.to_vec()?, [3; 777]);
    Ok(())
}

fn a_replay_respects_a_lease<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view("x", 1)?;
    let graph = exec.record("fill", |exec| slow_fill(exec, &mut x, 3))?;
    let lease = exec.lease(&x)?;
    assert!(matches!(graph.launch(), Err(Error::Guarded { .. })));
    drop(lease);
    graph.launch()?;
    assert_eq!(x.to_vec()?, [3]);
    Ok(())
}

fn a_single_element_may_have_any_stride<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let builder = View::<[u64; 2], 2, E::Memory>::builder("v", [1, 2]).strides([usize::MAX, 2]);
    let values = [[1, 2], [3, 4]];
    assert_eq!(builder.on(exec).copied_from(&values)?.to_vec()?, values);
    Ok(())
}

fn poke(_: Shared<'_, u64, 1>, _: usize) {}

#[allow(non_camel_case_types)]
struct poke {}

impl trace::callee::Owner for poke {
    fn owner() -> Self {
        Self {}
    }
}

impl poke {
    fn granum_twin(self, y: Traced<Shared<'_, u64, 1>>, index: Traced<usize>) -> Traced<()> {
        let never = trace::branch::<()>(trace::constant(false));
        let place = trace::at(y, index, true);
        never.then(trace::unit()).otherwise(trace::unit());
        trace::assign(trace::constant(1u64), place)
    }
}

fn a_check_in_a_dead_branch_guards_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y: Vector<u64, E> = exec.new_view("y", 1)?;
    let shared = y.shared();
    let launched = exec.parallel_for("poke", 0..1usize, kernel!(|i| poke(shared, i + (1 << 30))));
    if is_host::<E>() {
        return launched;
    }
    assert!(failure(exec, launched).to_string().contains("outside the block that checks"));
    Ok(())
}

fn graphs_and_guards_outlive_finalize<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view("x", 1)?;
    let graph = exec.record("fill", |exec| slow_fill(exec, &mut x, 3))?;
    graph.launch()?;
    let host = x.to_host()?;
    let guard = host.read()?;
    granum::push_finalize_hook(|| panic!("a hook fails"));
    granum::finalize()?;
    assert!(matches!(graph.launch(), Err(Error::Finalized { .. })));
    assert_eq!(*guard, [3]);
    Ok(())
}
