//! Runs the shares of a checked launch on the host, and turns what ends one into an error.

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

/// Some items of a launch, which one thread runs, and its own memory.
pub(super) struct Share<'a> {
    pub(super) launch: &'a HostLaunch<'a>,
    pub(super) number: usize,
    numbers: Range<usize>,
    local: Option<Local>,
}

/// A share's own memory, and its size.
struct Local(NonNull<u8>, usize);

/// Up to this many bytes of a share's own memory are on its stack, so that a launch allocates nothing.
const MOST_ON_STACK: usize = 16 << 10;

/// Lends `bytes` of memory with any content, aligned as a block is.
#[inline(never)]
fn with_local(bytes: usize, borrow: &dyn Fn(Local)) {
    #[repr(align(64))]
    struct Stack([MaybeUninit<u8>; MOST_ON_STACK]);
    const { assert!(align_of::<Stack>() >= Block::ALIGNMENT) };

    struct Heap(Local);

    impl Drop for Heap {
        fn drop(&mut self) {
            // SAFETY: it was allocated with this size, and its loan is over.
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
    pub(super) fn shares(&self) -> usize {
        self.workers.shares(self.prepared.plan.items.count, self.prepared.plan.tokens)
    }

    /// A cursor that serves only for the values at the start of the arguments.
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

    /// Calls `work` for each share, and adds its private copies to their Views.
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

    /// Runs a reducer's last steps, which are the user's code as a kernel's body is.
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
    /// A cursor at the first argument, for the general version of the loop.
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

    /// The size of its own memory.
    #[inline]
    pub(super) fn local_bytes(&self) -> usize {
        self.local.as_ref().map_or(0, |local| local.1)
    }

    /// Zeroes its own memory.
    fn clear(&self) {
        if let Some(Local(data, bytes)) = &self.local {
            // SAFETY: it is this thread's, and has that size.
            unsafe { data.write_bytes(0, *bytes) }
        }
    }

    fn flush(&self) {
        let Some(Local(local, _)) = &self.local else { return };
        for view in self.launch.prepared.views.iter().filter(|view| view.scratch.is_none()) {
            let (Some(start), size) = (view.local, view.scalar.size()) else { continue };
            for offset in (0..view.elements.bytes()).step_by(size) {
                // SAFETY: the copy is laid out as the View is, whose scalars are all of this type and
                // 4 or 8 bytes. Other shares touch the View only here.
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
