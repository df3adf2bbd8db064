//! Tests which kernels of a graph are fused into one launch, and which must stay separate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use granum::prelude::*;
use granum::tools::{self, Event};
use granum::{Graph, Layout, Mechanisms, OffsetView, Policy, UniqueToken};

use crate::harness::Case;
use crate::support::{Vector, assert_native_as_documented, compiles, failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        boxes_fuse_whatever_their_layouts_and_origins,
        a_fault_names_its_own_kernel_and_view,
        kernels_that_need_other_items_stay_apart,
        kernels_whose_policies_differ_stay_apart,
        teams_scans_and_tokens_stay_alone,
        long_captures_keep_kernels_apart,
        a_stored_literal_gives_a_power_the_same_bits,
    ];
    let counting = cases![[E]: a_fused_reduction_may_replace_what_its_parts_read];
    cases.extend(counting.into_iter().map(Case::alone));
    cases
}

/// Returns whether this backend fuses the kernels of a graph.
pub(super) fn fuses<E: ExecutionSpace>() -> bool {
    compiles::<E>() && std::env::var_os("GRANUM_FUSE").is_none_or(|value| value != "off")
}

#[track_caller]
fn assert_launches<E: ExecutionSpace>(graph: &Graph, recorded: usize, fused: usize) {
    assert_eq!(graph.launches(), if fuses::<E>() { fused } else { recorded }, "{graph:?}");
}

fn add<E: ExecutionSpace>(
    exec: &E,
    items: impl Policy<Index = usize>,
    y: &Vector<u64, E>,
    x: &Vector<u64, E>,
) -> Result<()> {
    let mut y = y.clone();
    exec.parallel_for("add", items, kernel!(|i| y[i] += x[i]))
}

fn a_fused_reduction_may_replace_what_its_parts_read<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let compiled = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&compiled);
    let _tool = tools::attach(move |event: &Event<'_>| {
        let is_ours = matches!(event, Event::Compile { label: "raise+total", .. });
        count.fetch_add(is_ours.into(), Ordering::Relaxed);
    });
    for n in [5000, 4000] {
        let mut x = exec.new_view::<u64, 1>("x", n)?;
        let mut total = exec.new_view::<u64, 0>("total", [])?;
        let graph = exec.record("step", |exec| {
            exec.parallel_for("raise", 0..n, kernel!(|i| x[i] = total[[]] + 1))?;
            exec.parallel_reduce_into("total", 0..n, Sum, &mut total, kernel!(|i| x[i]))
        })?;
        assert_launches::<E>(&graph, 2, 1);
        assert_native_as_documented::<E>(graph.is_native());
        (0..2).try_for_each(|_| graph.launch())?;
        let raised = n as u64 + 1;
        assert_eq!(x.to_vec()?, vec![raised; n]);
        assert_eq!(total.value()?, raised * n as u64);
    }
    assert_eq!(compiled.load(Ordering::Relaxed), usize::from(fuses::<E>()));
    Ok(())
}

fn boxes_fuse_whatever_their_layouts_and_origins<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let items = || MdRange::new([-3..37isize, 2..9]).order(Layout::Left);
    let matrix = |label, layout| {
        let view = View::<i64, 2, E::Memory>::builder(label, [40, 7]).layout(layout).zeroed()?;
        OffsetView::over(view, [-3, 2])
    };
    let mut a = matrix("a", Layout::Left)?;
    let mut b = matrix("b", Layout::Right)?;
    let mut total = exec.new_view::<i64, 0>("total", [])?;
    let graph = exec.record("box", |exec| {
        exec.parallel_for("a", items(), kernel!(|[i, j]| a[[i, j]] = (10 * i + j) as i64))?;
        exec.parallel_for("b", items(), kernel!(|[i, j]| b[[i, j]] = 2 * a[[i, j]]))?;
        let sum = kernel!(|[i, j]| a[[i, j]] + b[[i, j]]);
        exec.parallel_reduce_into("total", items(), Sum, &mut total, sum)
    })?;
    assert_launches::<E>(&graph, 3, 1);
    graph.launch()?;
    let expected = (-3..37).flat_map(|i| (2..9).map(move |j| 3 * (10 * i + j)));
    assert_eq!(total.value()?, expected.sum());
    Ok(())
}

fn a_fault_names_its_own_kernel_and_view<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let steps = exec.view_from_slice("steps", &[0, 0, 1, 0])?;
    let mut keys = exec.view_from_slice("keys", &[0, 1, 2, 3])?;
    let long = exec.view_from_slice("long", &[5, 6, 7, 8, 9])?;
    let short = exec.view_from_slice("short", &[1, 2, 3, 4])?;
    let mut y = exec.new_view::<u64, 1>("y", 4)?;
    let graph = exec.record("lookups", |exec| {
        add(exec, 0..4, &keys, &steps)?;
        for (label, table) in [("first", &long), ("second", &short)] {
            exec.parallel_for(label, 0..4, kernel!(|i| y[i] = table[keys[i]]))?;
        }
        Ok(())
    })?;
    assert_launches::<E>(&graph, 3, 2);
    let error = || message::<E>(&failure(exec, graph.launch()));
    graph.launch()?;
    assert_eq!(y.to_vec()?, [1, 2, 4, 4]);
    assert_eq!(error(), "kernel \"second\" read \"short\" at index 4, but its extent is 4");
    assert_eq!(error(), "kernel \"first\" read \"long\" at index 5, but its extent is 5");
    keys.fill(0)?;
    graph.launch()?;
    assert_eq!(y.to_vec()?, [1, 1, 2, 1]);
    Ok(())
}

fn kernels_that_need_other_items_stay_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view::<u64, 1>("x", 9)?;
    let y = exec.new_view::<u64, 1>("y", 9)?;
    let z = exec.new_view::<u64, 1>("z", 9)?;
    let head = y.subview(..8)?;
    let tail = y.subview(1..)?;
    for (name, [first, second]) in [
        ("read after write", [[&head, &x], [&z, &tail]]),
        ("write after read", [[&z, &tail], [&head, &x]]),
        ("write after write", [[&head, &x], [&tail, &x]]),
    ] {
        let graph = exec.record(name, |exec| {
            add(exec, 0..8, first[0], first[1])?;
            add(exec, 0..8, second[0], second[1])
        })?;
        assert_launches::<E>(&graph, 2, 2);
    }
    let graph = exec.record("result after write", |exec| {
        add(exec, 0..8, &y, &x)?;
        exec.parallel_reduce_into("sum", 0..8, Sum, &mut y.subview(3)?, kernel!(|i| x[i]))
    })?;
    assert_launches::<E>(&graph, 2, 2);
    Ok(())
}

fn kernels_whose_policies_differ_stay_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view::<u64, 1>("x", 9)?;
    let y = exec.new_view::<u64, 1>("y", 9)?;
    let graph = exec.record("policies", |exec| {
        add(exec, 1..9, &y, &x)?;
        add(exec, 0..8, &y, &x)?;
        add(exec, (0..8).strict(), &y, &x)?;
        add(exec, 0..8, &y, &x)?;
        add(exec, (0..8).launch_bounds(32, 0), &y, &x)?;
        add(exec, 0..8, &y, &x)?;
        add(exec, (0..8).mechanisms(Mechanisms::GLOBAL), &y, &x)
    })?;
    assert_launches::<E>(&graph, 7, 7);
    Ok(())
}

fn teams_scans_and_tokens_stay_alone<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view::<u64, 1>("x", 8)?;
    let y = exec.new_view::<u64, 1>("y", 8)?;
    let mut z = exec.new_view::<u64, 1>("z", 8)?;
    let mut total = exec.new_view::<u64, 0>("total", [])?;
    let token = UniqueToken::with_size(4);
    let graph = exec.record("patterns", |exec| {
        add(exec, 0..8, &y, &x)?;
        let sum = kernel!(|team: Team| x[team.league_rank()]);
        exec.parallel_reduce_into("teams", TeamPolicy::new(8), Sum, &mut total, sum)?;
        add(exec, 0..8, &y, &x)?;
        let value = kernel!(|i: usize| x[i]);
        let emit = kernel!(|i, before, _| z[i] = before);
        exec.parallel_scan_into("scan", 0..8, Sum, &mut total, value, emit)?;
        (0..2).try_for_each(|_| {
            exec.parallel_for("token", 0..8, kernel!(|i| z[i] = token.id() as u64))
        })
    })?;
    assert_launches::<E>(&graph, 6, 6);
    Ok(())
}

fn long_captures_keep_kernels_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<f64, 1>("x", 8)?;
    // Two copies of this table do not fit in the kernel parameters of any device.
    let table = [1.5; 300];
    let graph = exec.record("long", |exec| {
        (0..2).try_for_each(|_| exec.parallel_for("table", 0..8, kernel!(|i| x[i] += table[i])))
    })?;
    assert_launches::<E>(&graph, 2, 2);
    Ok(())
}

/// If fusion let the compiler see the constant exponent, the compiler would replace the power by a
/// division, which may round differently.
fn a_stored_literal_gives_a_power_the_same_bits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<f64, 1>("y", 4096)?;
    let mut steps = |exec: &E| {
        exec.parallel_for("exponent", 0..4096, kernel!(|i| y[i] = -1.0))?;
        exec.parallel_for("power", 0..4096, kernel!(|i| y[i] = (i as f64 + 0.1).powf(y[i])))
    };
    let fused = exec.record("fused", &mut steps)?;
    let apart = exec.record_unfused("apart", &mut steps)?;
    assert_launches::<E>(&fused, 2, 1);
    apart.launch()?;
    let expected = y.to_vec()?;
    fused.launch()?;
    assert_eq!(y.to_vec()?, expected);
    Ok(())
}
