//! Runs the chunks of a checked launch on the host, and converts the panic that ends a chunk to an
//! error.
//!
//! Each chunk has local memory, which contains its scratch and its private copies of the Views in
//! scatter mode.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::NonNull;

use crate::cpu;
use crate::cpu::{Unwound, catch, watch_panics};
use crate::error::{Error, Origin, Result};
use crate::handle::{Miss, add_scalar};
use crate::kernel::{HostLaunch, Prepared};
use crate::launch::{Cursor, EXCLUSIVE, KernelFault};
use crate::lifecycle::Inside;
use crate::policy::Runs;
use crate::record::Record;
use crate::runtime::Block;
use crate::space::{HostSpace, MemorySpace};

/// A worker's chunk: consecutive work items of a launch that one thread runs, with their local
/// memory.
pub(super) struct Share<'a> {
    pub(super) launch: &'a HostLaunch<'a>,
    pub(super) number: usize,
    numbers: Range<usize>,
    local: Option<Local>,
}

/// A chunk's local memory, and its size in bytes.
struct Local(NonNull<u8>, usize);

/// Local memory up to this size is on the worker's stack, so that a launch does not allocate.
const MOST_ON_STACK: usize = 16 << 10;

/// Calls `borrow` with `bytes` of uninitialised memory, aligned to `Block::ALIGNMENT`.
#[inline(never)]
fn with_local(bytes: usize, borrow: &dyn Fn(Local)) {
    #[repr(align(64))]
    struct Stack([MaybeUninit<u8>; MOST_ON_STACK]);
    const { assert!(align_of::<Stack>() >= Block::ALIGNMENT) };

    struct Heap(Local);

    impl Drop for Heap {
        fn drop(&mut self) {
            // SAFETY: `cpu::allocate` returned the block for this size, and `borrow`, its only
            // user, has returned or unwound.
            unsafe { cpu::deallocate(self.0.0, self.0.1) }
        }
    }

    if bytes <= MOST_ON_STACK {
        let mut stack = Stack([MaybeUninit::uninit(); _]);
        return borrow(Local(NonNull::from_mut(&mut stack.0).cast(), bytes));
    }
    let data = cpu::allocate(bytes).unwrap_or_else(|cause| resume_unwind(Box::new(cause)));
    let _heap = Heap(Local(data, bytes));
    borrow(Local(data, bytes));
}

impl HostLaunch<'_> {
    /// Returns the number of chunks.
    pub(super) fn shares(&self) -> usize {
        self.workers.shares(self.prepared.plan.items.count, self.prepared.plan.tokens)
    }

    /// Returns a cursor without Views, which can only read the values at the start of the
    /// arguments.
    pub(super) fn values(&self) -> Cursor<'_> {
        let Prepared { scalars, plan, .. } = self.prepared;
        Cursor {
            scalars,
            views: &[],
            variant: &plan.variant,
            slot: 0,
            fast: false,
            may_race: true,
            exclusive: [None; EXCLUSIVE],
            local: std::ptr::null_mut(),
            share: 0,
            alone: false,
        }
    }

    /// Calls `work` for each chunk, and then adds the chunk's private copies to their Views.
    pub(super) fn run(&self, work: &(dyn Fn(&Share<'_>) + Sync)) -> Result<()> {
        let plan = self.prepared.plan;
        let count = plan.items.count;
        let bytes = plan.local_bytes + plan.scratch_bytes;
        let run = |number, numbers: Range<usize>| {
            let run_share = |local| {
                let share = Share { launch: self, number, numbers: numbers.clone(), local };
                share.clear();
                work(&share);
                share.flush();
            };
            if bytes == 0 {
                run_share(None)
            } else {
                with_local(bytes, &|local| run_share(Some(local)))
            }
        };
        watch_panics();
        self.workers.run(count, self.shares(), &run).map_err(|panic| self.error(&panic, bytes))
    }

    /// Runs the final steps of a reducer, and converts a panic to an error. Those steps are the
    /// user's code, so they are treated like a kernel's body.
    pub(super) fn guarded<O>(&self, work: impl FnOnce() -> O) -> Result<O> {
        let _inside = Inside::Kernel.enter();
        catch(work).map_err(|panic| self.error(&panic, 0))
    }

    fn error(&self, unwound: &Unwound, bytes: usize) -> Error {
        let Prepared { label, views, plan, .. } = self.prepared;
        let location = self.instance.location();
        let panic = &*unwound.payload;
        let line = unwound.line;
        let position = unwound.position.iter().flatten().take(plan.variant.traversal.rank.into());
        let item = position.map(|component| plan.items.index(*component as u64)).collect();
        if let Some(&Miss { fault, index, extent }) = panic.downcast_ref() {
            let fault = KernelFault::new(label, views, 0, fault);
            return KernelFault { line, item, index, extent, ..fault }.into_error(location);
        }
        if let Some(cause) = panic.downcast_ref().cloned() {
            let label = format!("the scratch of {label}");
            let mechanism = cpu::MECHANISM;
            return Error::Allocation {
                label,
                bytes,
                alignment: Block::ALIGNMENT,
                space: HostSpace::NAME,
                mechanism,
                cause,
            };
        }
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let message = text.or(panic.downcast_ref().copied()).unwrap_or("no message").to_owned();
        let origin = Origin::new(line, item);
        Error::KernelPanic { kernel: label.to_owned(), message, location, origin }
    }
}

impl<'a> Share<'a> {
    /// Returns a cursor at the first argument, set up for the general version of the loop.
    pub(super) fn cursor(&self) -> Cursor<'a> {
        let local = self.local.as_ref().map_or(Record::NOWHERE, |local| local.0);
        Cursor {
            views: self.launch.prepared.views,
            local: local.as_ptr(),
            share: self.number,
            alone: self.launch.shares() == 1,
            ..self.launch.values()
        }
    }

    pub(super) fn runs(&self) -> Runs<'a> {
        let plan = self.launch.prepared.plan;
        Runs::new(&plan.items, plan.variant.traversal, self.numbers.clone())
    }

    /// Returns the size of the chunk's local memory.
    #[inline]
    pub(super) fn local_bytes(&self) -> usize {
        self.local.as_ref().map_or(0, |local| local.1)
    }

    /// Zeroes the chunk's local memory.
    fn clear(&self) {
        if let Some(Local(data, bytes)) = &self.local {
            // SAFETY: `with_local` provided `bytes` bytes at `data`, which only this thread uses.
            unsafe { data.write_bytes(0, *bytes) }
        }
    }

    /// Adds the chunk's private copies to their Views.
    fn flush(&self) {
        let Some(Local(local, _)) = &self.local else { return };
        for view in self.launch.prepared.views.iter().filter(|view| view.scratch.is_none()) {
            let (Some(start), size) = (view.local, view.scalar.size()) else { continue };
            for offset in (0..view.elements.bytes()).step_by(size) {
                // SAFETY: a private copy is made only of a contiguous View, and has the same size
                // and layout, so `offset` is within both. All scalars of an `AtomicAdd` element
                // have this type, which has 4 or 8 bytes. Other chunks access the View only through
                // this atomic addition.
                unsafe {
                    let sum = local.add(start + offset);
                    let sum = if size == 4 {
                        sum.cast::<u32>().read().into()
                    } else {
                        sum.cast::<u64>().read()
                    };
                    if sum != 0 {
                        add_scalar(view.elements.data.add(offset), view.scalar, sum, true);
                    }
                }
            }
        }
    }
}
