//! Each call of a driver fails in turn.

use std::collections::BTreeSet;

use granum::__private::Loan;
use granum::prelude::*;
use granum::{Access, Mechanisms, Ownership, allocation};
use parking_lot::Mutex;
use space_device::Driver;

use crate::flaky::{MESSAGE, METHODS, PLAN};

/// The library has another way when these fail, or they end what nobody needs any more.
const UNHEARD: [&str; 5] = ["allocate", "load", "wait_for", "synchronize", "destroy_graph"];

type Step<'a> = &'a dyn Fn() -> Result<()>;

/// Every failure is an error, nothing leaks, and the next attempt works. `E` runs on `Flaky<D>`.
pub(crate) fn run<E: ExecutionSpace, D: Driver>() {
    // There is one plan of failures.
    static TURN: Mutex<()> = Mutex::new(());
    D::devices().unwrap();
    let (_turn, real) = (TURN.lock(), D::open(0).unwrap());
    let adopt = || {
        let exec = E::new()?;
        let stream = real.new_stream().unwrap();
        for ownership in [Ownership::Borrowed, Ownership::Owned] {
            // SAFETY: the stream is of the first device, and is not used after it has been owned.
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
    // The first rounds make the queues and the buffers that last.
    assert_eq!(blocks[1], blocks[2], "memory leaks");

    let lend = || {
        let exec = E::new()?;
        Loan::new(&exec, &*exec.new_view::<u8, 1>("lent", 1)?, Access::Write).map(drop)
    };
    fail_each_call(&lend, &mut failed);
    let kept = allocation::live::<E::Memory>();
    // It may still be in use.
    assert!(!kept.is_empty() && kept.iter().all(|kept| kept.label() == "lent"));
    let spared: Vec<_> = METHODS.iter().filter(|method| !failed.contains(*method)).collect();
    assert!(spared.is_empty(), "{spared:?} never failed");
}

/// Repeats a step, with a later call failing each time, until it has no more.
fn fail_each_call(step: Step<'_>, failed: &mut BTreeSet<&'static str>) {
    // What an attempt leaves in a cache brings later calls forward, so each number comes twice.
    for calls in (0..).flat_map(|calls| [calls; 2]) {
        PLAN.lock().calls_left = Some(calls);
        let outcome = step();
        PLAN.lock().calls_left = None;
        let errors: Vec<_> = [outcome, granum::fence("after a step"), granum::fence("again")]
            .into_iter()
            .filter_map(Result::err)
            // The fault of a kernel that was queued before the failure still comes.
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
