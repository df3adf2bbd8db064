//! Tests `finalize`. It ends Granum for the whole process, so each test runs in a separate process.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use granum::allocation;
use granum::prelude::*;
use parking_lot::Mutex;

use crate::harness::Case;
use crate::support::{Vector, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let cases =
        cases![[E]: view_outlives_finalize, finalize_hooks_run_last_first_while_granum_works];
    cases.into_iter().map(Case::isolated).collect()
}

fn view_outlives_finalize<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut view = exec.new_view("survivor", 4)?;
    let frees = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&frees);
    let mut memory = vec![0u8; 2];
    let data = std::ptr::NonNull::from(&mut memory[..]).cast();
    // SAFETY: the elements must stay valid, and unused by others, until the deallocator runs. The
    // deallocator owns the vector, and nothing else refers to it.
    let foreign = unsafe {
        Vector::<u8, Serial>::builder("foreign", 2)
            .foreign(data, move || drop((memory, counter.fetch_add(1, Relaxed))))
    }?;
    slow_fill(exec, &mut view, 1)?;

    let live: Vec<_> = granum::finalize()?.iter().map(ToString::to_string).collect();
    assert_eq!(
        live,
        [
            format!("\"survivor\", 32 bytes in {}", E::Memory::NAME),
            "\"foreign\", 2 bytes in Host".to_owned()
        ]
    );
    assert!(matches!(slow_fill(exec, &mut view, 2), Err(Error::Finalized { .. })));
    assert!(matches!(exec.new_view::<u8, 1>("late", 1), Err(Error::Finalized { .. })));
    assert_eq!(frees.load(Relaxed), 0);
    drop((view.clone(), view, foreign.clone(), foreign));
    assert_eq!((allocation::live::<E::Memory>(), frees.load(Relaxed)), (vec![], 1));
    Ok(())
}

fn finalize_hooks_run_last_first_while_granum_works<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(E::new()?.instance_id(), 1);
    assert!(matches!(
        granum::initialize(granum::Settings::new()),
        Err(Error::AlreadyInitialized { .. })
    ));
    let order = Arc::new(Mutex::new(Vec::new()));
    for number in [1, 2] {
        let order = Arc::clone(&order);
        let view = exec.view_from_slice("held", &[number])?;
        granum::push_finalize_hook(move || {
            order.lock().extend(view.to_vec().expect("Granum still works"))
        });
    }
    assert!(granum::is_initialized() && granum::finalize()?.is_empty());
    assert_eq!(*order.lock(), [2, 1]);
    assert!(granum::is_finalized() && !granum::is_initialized() && granum::finalize().is_err());
    Ok(())
}
