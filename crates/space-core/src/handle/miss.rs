//! Ends a work item on the host when an index is out of bounds.

use std::panic::resume_unwind;

use granum_ir::__private::failing_here;
use granum_ir::Fault;

use super::site::Site;

/// The panic payload with which an item unwinds when an index is out of bounds.
pub(crate) struct Miss {
    pub(crate) fault: Fault,
    pub(crate) index: u64,
    pub(crate) extent: usize,
}

/// Ends the running chunk by unwinding. The parameters are scalars passed by value, so that the
/// loop can keep its variables in registers.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn out_of_bounds(index: usize, extent: usize, site: Site) -> ! {
    let fault = site.fault().expect("a View is indexed outside a kernel");
    if cfg!(panic = "abort") {
        let index = site.index_type().integer(index as u64);
        panic!("a kernel used index {index} of a View whose extent is {extent}");
    }
    resume_unwind(Box::new(failing_here(Miss { fault, index: index as u64, extent })))
}
