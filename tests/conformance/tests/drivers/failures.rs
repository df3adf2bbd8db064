//! Injects a failure into each call of a driver in turn, and checks that Granum reports it and
//! recovers.

use std::collections::BTreeSet;

use granum::__private::Loan;
use granum::prelude::*;
use granum::{Access, Mechanisms, Ownership, allocation};
use parking_lot::Mutex;
use space_device::Driver;

use crate::flaky::{MESSAGE, METHODS, PLAN};

/// The methods whose failure need not be reported, because Granum has a fallback or is only
/// releasing something that is not needed any more.
const UNHEARD: [&str; 5] = ["allocate", "load", "wait_for", "synchronize", "destroy_graph"];

type Step<'a> = &'a dyn Fn() -> Result<()>;

/// Checks that every failure is returned as an error, that nothing leaks, and that the next attempt
/// works. `E` must be an execution space whose driver is `Flaky<D>`.
pub(crate) fn run<E: ExecutionSpace, D: Driver>() {
    // `PLAN` is global, so only one of these tests may run at a time.
    static TURN: Mutex<()> = Mutex::new(());
    D::devices().unwrap();
    let (_turn, real) = (TURN.lock(), D::open(0).unwrap());
    let adopt = || {
        let exec = E::new()?;
        let stream = real.new_stream().unwrap();
        for ownership in [Ownership::Borrowed, Ownership::Owned] {
            // SAFETY: the stream belongs to the first device, as `exec` does. It outlives the
            // borrowing instance, and is not used again after its ownership has been passed on.
            add(&unsafe { exec.with_native_queue(real.native_stream(&stream), ownership) }?)?;
        }
        Ok(())
    };
    let steps: [Step<'_>; 10] = [
        &|| E::new().map(drop),
        &|| add(&E::new()?),
        &two_instances::<E>,
        &scan::<E>,
        &large_arguments::<E>,
        &graph::<E>,
        &a_miss::<E>,
        &large_copies::<E>,
        &adopt,
        &|| add(&E::new()?).and_then(|()| allocation::release_pools()),
    ];
    let mut failed = BTreeSet::new();
    let blocks = [(); 3].map(|()| {
        steps.iter().for_each(|step| fail_each_call(*step, &mut failed));
        allocation::release_pools().unwrap();
        assert_eq!(allocation::live::<E::Memory>(), []);
        PLAN.lock().blocks
    });
    // The first pass creates queues and buffers that are never freed, so we compare the later
    // passes.
    assert_eq!(blocks[1], blocks[2], "memory leaks");

    let lend = || {
        let exec = E::new()?;
        Loan::new(&exec, &*exec.new_view::<u8, 1>("lent", 1)?, Access::Write).map(drop)
    };
    fail_each_call(&lend, &mut failed);
    let kept = allocation::live::<E::Memory>();
    // If the wait at the end of a loan fails, the borrower may still be using the memory, so Granum
    // must not free it.
    assert!(!kept.is_empty() && kept.iter().all(|kept| kept.label() == "lent"));
    let spared: Vec<_> = METHODS.iter().filter(|method| !failed.contains(*method)).collect();
    assert!(spared.is_empty(), "{spared:?} never failed");
}

/// Repeats a step, with a later driver call failing each time, until the step completes without
/// reaching the call that would fail.
fn fail_each_call(step: Step<'_>, failed: &mut BTreeSet<&'static str>) {
    // An attempt may fill a cache, so that the next attempt makes fewer calls. Each count is
    // therefore tried twice.
    for calls in (0..).flat_map(|calls| [calls; 2]) {
        PLAN.lock().calls_left = Some(calls);
        let outcome = step();
        PLAN.lock().calls_left = None;
        let errors: Vec<_> = [outcome, granum::fence("after a step"), granum::fence("again")]
            .into_iter()
            .filter_map(Result::err)
            // A kernel that was queued before the injected failure still reports its own fault.
            .filter(|error| !matches!(error, Error::OutOfBounds { .. }))
            .map(|error| error.to_string())
            .collect();
        let Some(method) = PLAN.lock().failed.take() else {
            return assert_eq!(errors, [""; 0]);
        };
        assert!(errors.iter().all(|error| error.contains(MESSAGE)), "{method}: {errors:?}");
        assert!(!errors.is_empty() || UNHEARD.contains(&method), "{method} failed unheard");
        failed.insert(method);
    }
}

fn add<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.view_from_slice("x", &[1, 2])?;
    exec.parallel_for("add", 0..2, kernel!(|i| x[i] += 1))?;
    assert_eq!(x.to_vec()?, [2, 3]);
    Ok(())
}

fn two_instances<E: ExecutionSpace>() -> Result<()> {
    let one = E::new()?.new_instance()?;
    let two = E::new()?.new_instance()?;
    let mut x = View::<u64, 1, E::Memory>::builder("x", 5000).on(&one).unpooled().zeroed()?;
    one.fill(&mut x, 2)?;
    assert_eq!(two.parallel_reduce("sum", 0..5000, Sum, kernel!(|i| x[i]))?, 10_000);
    Ok(())
}

fn scan<E: ExecutionSpace>() -> Result<()> {
    let exec = E::new()?;
    let mut y = exec.new_view("y", 20_000)?;
    let emit = kernel!(|i, before, _| y[i] = before);
    assert_eq!(exec.parallel_scan("scan", 0..20_000u32, Sum, kernel!(|_| 1u32), emit)?, 20_000);
    assert!(y.to_vec()?.into_iter().eq(0..20_000));
    Ok(())
}

fn large_arguments<E: ExecutionSpace>() -> Result<()> {
    let exec = E::new()?;
    let value = 7u32;
    for mechanism in [Mechanisms::CONSTANT, Mechanisms::GLOBAL] {
        let policy = (0..2u32).mechanisms(mechanism);
        assert_eq!(exec.parallel_reduce("far", policy, Sum, kernel!(|i| value + i))?, 15);
    }
    Ok(())
}

fn graph<E: ExecutionSpace>() -> Result<()> {
    let exec = E::new()?;
    let mut x = exec.new_view("x", 2)?;
    let mut y = exec.new_view("y", 2)?;
    let graph = exec.record("graph", |exec| {
        exec.fill(&mut x, 1u64)?;
        exec.fill(&mut y, 2u64)?;
        exec.parallel_for("join", 0..2, kernel!(|i| y[i] += x[i]))
    })?;
    graph.launch()?;
    assert_eq!(y.to_vec()?, [3, 3]);
    Ok(())
}

fn a_miss<E: ExecutionSpace>() -> Result<()> {
    let exec = E::new()?;
    let keys = exec.view_from_slice("keys", &[9u32])?;
    let sum = exec.parallel_reduce("miss", 0..1, Sum, kernel!(|i| keys[keys[i]]));
    Err(sum.expect_err("the kernel misses"))
}

fn large_copies<E: ExecutionSpace>() -> Result<()> {
    let values = vec![5u8; 8 << 20];
    assert!(E::new()?.view_from_slice("large", &values)?.to_vec()? == values);
    Ok(())
}
