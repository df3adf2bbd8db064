//! Tests that reassembly allocates neither Views nor heap memory.

#![allow(dead_code, reason = "it uses a part of the example")]

#[path = "../examples/elasticity/main.rs"]
mod elasticity;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use elasticity::mesh::Mesh;
use granum::prelude::{ExecutionSpace, Serial};
use granum_solvers::{AssembledMatrix, Dirichlet, Error};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call is forwarded unchanged to the system allocator, which meets the contract of
// `GlobalAlloc`. Counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: `System.alloc` needs a layout of nonzero size, which the caller of this method
        // guarantees.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees that `pointer` was allocated by this allocator with
        // `layout`, and this allocator gets all its memory from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn reassembly_allocates_nothing() -> Result<(), Error> {
    let exec = Serial::new()?;
    let mesh = Mesh::new(&exec, [5; 3])?;
    let materials = exec.view_from_slice("materials", &[[1.0, 0.3]; 125])?;
    let mut matrix = AssembledMatrix::new(&exec, &mesh.pattern(&exec)?)?;
    let held = exec.view_from_slice("held", &mesh.rows(|[x, ..], _| x == 0.0))?;
    let supports = Dirichlet::new(&exec, matrix.pattern(), &held)?;
    let zeros = exec.new_view("zeros", held.len())?;
    let mut b = exec.new_view("b", matrix.rows())?;
    let mut assemble = || {
        let before = ALLOCATIONS.load(Ordering::Relaxed);
        mesh.assemble(&exec, &materials, &mut matrix)?;
        supports.apply(&exec, &zeros, &mut matrix, &mut b)?;
        Ok::<_, Error>(ALLOCATIONS.load(Ordering::Relaxed) - before)
    };
    assemble()?;
    assert_eq!(assemble()?, 0);
    Ok(())
}
