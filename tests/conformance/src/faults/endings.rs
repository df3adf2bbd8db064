//! Tests that a thread or the process may end while Granum is in use. Each test runs in a separate
//! process, which must exit cleanly and in which no kernel has been launched before.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::mpsc;
use std::thread;

use granum::prelude::*;
use parking_lot::Mutex;

use crate::harness::Case;
use crate::support::{increment, is_host, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let quiet = cases![[E]:
        a_first_launch_works_in_the_destructor_of_a_thread_local,
        the_process_may_end_while_threads_launch_and_compile,
    ];
    let at_exit = cases![[E]: an_exit_handler_launches_until_the_runtime_shuts_down];
    let lines = &["the first handler has launched", "the last handler has its answer"];
    let at_exit = at_exit.into_iter().map(|case| case.printing(lines));
    quiet.into_iter().map(Case::isolated).chain(at_exit).collect()
}

type Action = Box<dyn FnOnce() + Send>;

/// Launches a kernel that has not been used during the test's setup, and returns its result.
fn first_launch<E: ExecutionSpace>(exec: &E) -> Result<Vec<u64>> {
    let mut y = exec.new_view("y", 2)?;
    slow_fill(exec, &mut y, 7)?;
    y.to_vec()
}

fn a_first_launch_works_in_the_destructor_of_a_thread_local<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    struct OnDrop(Cell<Option<Action>>);

    impl Drop for OnDrop {
        fn drop(&mut self) {
            self.0.take().expect("the thread has set it")();
        }
    }

    thread_local!(static LAST: OnDrop = const { OnDrop(Cell::new(None)) });

    let (sender, receiver) = mpsc::channel();
    let exec = exec.clone();
    let work = move || {
        let mut x = exec.new_view("x", 2)?;
        let kept = exec.clone();
        let action = move || sender.send(first_launch(&kept)).unwrap();
        LAST.with(|last| last.0.set(Some(Box::new(action))));
        // This launch creates Granum's thread-local variables after `LAST`, so they are destroyed
        // before it.
        increment(&exec, &mut x)?;
        exec.fence("before the thread ends")
    };
    thread::spawn(work).join().unwrap()?;
    assert_eq!(receiver.recv().unwrap()?, [7, 7]);
    Ok(())
}

/// Registers an exit handler. Handlers run in the reverse order of their registration.
fn at_exit(action: impl FnOnce() + Send + 'static) {
    static ACTIONS: Mutex<Vec<Action>> = Mutex::new(Vec::new());

    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }

    extern "C" fn run_the_latest() {
        ACTIONS.lock().pop().expect("each handler has an action")();
    }

    ACTIONS.lock().push(Box::new(action));
    assert_eq!(atexit(run_the_latest), 0);
}

fn an_exit_handler_launches_until_the_runtime_shuts_down<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let kept = exec.clone();
    at_exit(move || {
        match first_launch(&kept) {
            Ok(values) => assert_eq!(values, [7, 7]),
            Err(error) => {
                let is_explained = error.to_string().contains("the process is exiting");
                assert!(is_explained && !is_host::<E>(), "{error}");
            }
        }
        granum::finalize().unwrap();
        println!("the last handler has its answer");
    });
    increment(exec, &mut exec.new_view("x", 2)?)?;
    let kept = exec.clone();
    at_exit(move || {
        assert_eq!(first_launch(&kept).unwrap(), [7, 7]);
        println!("the first handler has launched");
    });
    Ok(())
}

fn the_process_may_end_while_threads_launch_and_compile<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    // These are new instances because the harness fences `exec` when the test ends.
    let launcher = exec.new_instance()?;
    let compiler = exec.new_instance()?;
    let mut x = launcher.new_view("x", 1000)?;
    increment(&launcher, &mut x)?;
    let started = sender.clone();
    thread::spawn(move || {
        started.send(()).unwrap();
        while increment(&launcher, &mut x).is_ok() {}
    });
    thread::spawn(move || {
        sender.send(()).unwrap();
        while first_launch(&compiler).is_ok() {}
    });
    assert_eq!(receiver.iter().take(2).count(), 2);
    Ok(())
}
