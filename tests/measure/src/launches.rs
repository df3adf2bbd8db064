//! Measures the time of a kernel's first launch, and counts the heap allocations of later launches.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Instant;

use granum::{ExecutionSpace, Result, Sum, kernel};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });
thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });

// SAFETY: every request is forwarded unchanged to `System`, which meets the contract of
// `GlobalAlloc`. Updating the counters neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get().wrapping_add(layout.size()));
        // SAFETY: the caller guarantees that the size of `layout` is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees that `alloc` returned `pointer` for `layout`, so it came
        // from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Prints both measurements. If the kernel cache is empty, the first launch includes compilation.
/// In the next run of the program it does not.
pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1.0; 1024])?;
    let mut y = exec.new_view::<f64, 1>("y", 1024)?;
    exec.parallel_for("load the compiler", 0..1024, kernel!(|i| y[i] = x[i]))?;
    exec.fence("before")?;
    let start = Instant::now();
    exec.parallel_for("first", 0..1024, kernel!(|i| y[i] += 0.5 * x[i]))?;
    exec.fence("after")?;
    println!("first_launch\t{}", start.elapsed().as_micros());
    println!("allocations\t{}", allocations(exec)?);
    Ok(())
}

/// Returns the number of allocations that this thread makes in 200 launches, after each kernel has
/// been launched once.
fn allocations<E: ExecutionSpace>(exec: &E) -> Result<usize> {
    let x = exec.view_from_slice("x", &[1usize; 1024])?;
    let mut y = exec.new_view("y", 1024)?;
    let mut launch = || {
        exec.parallel_for("gather", 0..1024, kernel!(|i| y[i] = x[x[i]]))?;
        exec.parallel_reduce("sum", 0..1024, Sum, kernel!(|i| y[i])).map(drop)
    };
    launch()?;
    let before = ALLOCATIONS.get();
    (0..100).try_for_each(|_| launch())?;
    Ok(ALLOCATIONS.get() - before)
}

#[test]
fn a_launch_allocates_nothing() {
    assert_eq!(allocations(&granum::Threads::new().unwrap()).unwrap(), 0);
    assert!(ALLOCATIONS.get() > 0);
}

#[test]
fn a_recorded_step_allocates_less_than_a_kilobyte() {
    const STEPS: usize = 4000;

    let exec = granum::Threads::new().unwrap();
    let mut y = exec.new_view::<usize, 1>("y", 4).unwrap();
    let before = BYTES.get();
    let graph = exec.record("long", |exec| {
        (0..STEPS).try_for_each(|_| exec.parallel_for("count", 0..4, kernel!(|i| y[i] += 1)))
    });
    let bytes = BYTES.get() - before;
    assert!((STEPS..1000 * STEPS).contains(&bytes), "{bytes}");
    graph.unwrap().launch().unwrap();
    assert_eq!(y.to_vec().unwrap(), [STEPS; 4]);
}
