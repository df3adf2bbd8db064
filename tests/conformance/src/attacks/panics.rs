//! Tests panics in user code that Granum calls: formatting, reducers, recordings, deallocators and
//! the hooks of tools.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::mpsc::channel;

use granum::prelude::*;
use granum::tools::{self, Event};

use crate::harness::Case;
use crate::support::{Vector, failure, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        a_line_that_cannot_be_formatted_is_an_error,
        a_reducer_that_fails_is_an_error,
        a_panic_ends_a_recording,
        a_deallocator_that_panics_spares_the_others,
    ];
    let hooks = cases![[E]: a_hook_that_panics_harms_nothing];
    cases.extend(hooks.into_iter().map(Case::isolated));
    cases
}

fn a_line_that_cannot_be_formatted_is_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let width = 100_000usize;
    let launched = exec.parallel_for("wide", 0..1usize, kernel!(|i| println!("{i:width$}")));
    assert!(
        matches!(failure(exec, launched), Error::KernelPanic { kernel, .. } if kernel == "wide")
    );
    exec.fence("the next wait")
}

#[derive(Clone, Copy, Value)]
struct Below(u32);

#[device]
impl Reducer<u32> for Below {
    fn identity(self) -> u32 {
        0
    }

    fn join(self, left: u32, right: u32) -> u32 {
        assert!(left + right < self.0);
        left + right
    }
}

fn a_reducer_that_fails_is_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1; 1000])?;
    let sum = |limit| exec.parallel_reduce("sum", 0..1000, Below(limit), kernel!(|i| x[i]));
    assert!(matches!(sum(1000), Err(Error::KernelPanic { .. })));
    assert_eq!(sum(1001)?, 1000);
    Ok(())
}

fn a_panic_ends_a_recording<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (mut x, mut kept) = (exec.new_view("x", 1)?, None);
    let recorded = catch_unwind(AssertUnwindSafe(|| {
        exec.record("half", |recorder| {
            kept = Some(recorder.clone());
            panic!("the description fails")
        })
    }));
    assert!(recorded.is_err());
    assert!(matches!(slow_fill(&kept.unwrap(), &mut x, 1), Err(Error::Unrecordable { .. })));
    Ok(())
}

fn a_deallocator_that_panics_spares_the_others<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (mut x, (sender, received)) = (exec.new_view("x", 1)?, channel());
    slow_fill(exec, &mut x, 7)?;
    for _ in 0..3 {
        let (mut memory, sender) = (vec![0u64], sender.clone());
        let data = NonNull::from(&mut memory[..]).cast();
        let deallocate = move || {
            sender.send(memory[0]).unwrap();
            panic!("the deallocator fails")
        };
        // SAFETY: the element must stay valid, and unused by others, until the deallocator runs.
        // The deallocator owns the vector, and nothing else refers to it.
        let mut host =
            unsafe { Vector::<u64, Serial>::builder("host", 1).foreign(data, deallocate) }?;
        exec.deep_copy(&mut host, &x)?;
    }
    drop(sender);
    exec.fence("for the deallocators")?;
    assert!(received.iter().eq([7; 3]));
    Ok(())
}

fn a_hook_that_panics_harms_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let _tool = tools::attach(|_: &Event<'_>| std::panic::resume_unwind(Box::new(())));
    let (mut x, mut host) = (exec.new_view("x", 2)?, View::from_vec("host", vec![0; 2])?);
    slow_fill(exec, &mut x, 7)?;
    exec.deep_copy(&mut host, &x)?;
    drop(host);
    assert_eq!(x.to_vec()?, [7, 7]);
    drop(x);
    assert_eq!(granum::finalize()?, []);
    Ok(())
}
