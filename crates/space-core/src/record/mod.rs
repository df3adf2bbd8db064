//! The *record* of an allocation: a reference-counted description that all its Views share.
//! Dropping the last reference frees the memory, once the work on it has finished.
//!
//! - [`home`] says in which memory space and on which device the memory is.
//! - [`part`] describes the elements that a View covers, and [`claim`] an operation's access to
//!   them.
//! - [`links`] lists the `DualView`s that have a side in the allocation.
//! - [`live`](mod@live) is the global list of live allocations.
//!
//! An *import* is a record for memory that Granum did not allocate for it.

mod claim;
mod home;
mod links;
mod live;
mod part;
#[cfg(test)]
mod tests;

use std::fmt;
use std::mem::replace;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub(crate) use self::claim::Claim;
pub(crate) use self::home::Home;
pub(crate) use self::links::Links;
pub(crate) use self::live::all_live;
pub use self::live::{Allocation, Usage, find, live, usage};
pub(crate) use self::part::{Buffer, Part};
use crate::array::Footprint;
use crate::error::{Error, Operation, Result};
use crate::instance::Mark;
use crate::ledger::Ledger;
use crate::runtime::{Block, MemoryKind, Pending, Release, deferred, gate};
use crate::{cpu, lifecycle};

/// The ledger that imports share, unless they are exclusive or lie within a known allocation.
/// Footprints consist of addresses, so disjoint imports do not conflict, and overlapping ones are
/// ordered.
static IMPORTS: Ledger = Ledger::new();
/// The links of the imports that share [`IMPORTS`].
static IMPORTED_LINKS: Links = Links::new();

/// An allocation: its label, its memory, and the work that uses it.
pub(crate) struct Record {
    pub(crate) label: Arc<str>,
    pub(crate) home: Home,
    pub(crate) data: NonNull<u8>,
    pub(crate) bytes: usize,
    owner: Owner,
    tracking: Tracking,
    /// The record's number in the list of live allocations, if it is listed.
    listed: Option<u64>,
    /// The number of write claims that have been taken on this record.
    pub(crate) writes: AtomicU64,
}

// SAFETY: only the pointer `data` is not `Send`. The memory belongs to no thread, and the ledger
// orders every access to it.
unsafe impl Send for Record {}
// SAFETY: `data` never changes, and the ledger orders every access to its memory. The deallocator
// in `owner` is not `Sync`, but only the drop uses it, through `&mut self`.
unsafe impl Sync for Record {}

/// Who frees the memory when the record is dropped.
enum Owner {
    /// Granum frees nothing, because the memory is borrowed, unmanaged or empty.
    Nobody,
    /// The global allocator.
    Host,
    /// The device, which allocated a block of `capacity` bytes.
    Device { capacity: usize, pooled: bool },
    /// The deallocator that came with an import.
    Foreign(Release),
}

/// Which ledger and which list of links track the memory.
#[expect(clippy::large_enum_variant, reason = "nearly every record has its own ledger")]
enum Tracking {
    /// The record's own.
    Own(Ledger, Links),
    /// Those of the allocation that contains this import.
    Within(Arc<Record>),
    /// The global ones, [`IMPORTS`] and [`IMPORTED_LINKS`].
    Imported,
}

/// What to allocate.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) label: &'a str,
    pub(crate) home: Home,
    pub(crate) bytes: usize,
    /// The size that tools and the list of live allocations report.
    pub(crate) logical_bytes: usize,
    pub(crate) pooled: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn new(label: &'a str, home: Home, bytes: usize) -> Self {
        Self { label, home, bytes, logical_bytes: bytes, pooled: true }
    }
}

impl Record {
    /// Allocates uninitialised memory.
    pub(crate) fn allocate(request: Request<'_>) -> Result<Arc<Self>> {
        let Request { label, home, bytes, logical_bytes, pooled } = request;
        lifecycle::admit(Operation("allocating", label))?;
        deferred::relieve();
        let failure = |cause| Error::Allocation {
            label: label.to_owned(),
            bytes,
            alignment: Block::ALIGNMENT,
            space: home.name,
            mechanism: home.device.map_or(cpu::MECHANISM, |open| open.device.mechanism(home.kind)),
            cause,
        };
        let (data, owner, pending) = match home.device {
            _ if bytes == 0 => (Self::NOWHERE, Owner::Nobody, Pending::default()),
            None => (cpu::allocate(bytes).map_err(failure)?, Owner::Host, Pending::default()),
            Some(open) => {
                let allocate = || gate::call(|| open.device.allocate(home.kind, bytes, pooled));
                let retried = allocate().or_else(|_| {
                    deferred::release_all();
                    allocate()
                });
                let block = retried.map_err(failure)?;
                (block.pointer, Owner::Device { capacity: block.capacity, pooled }, block.pending)
            }
        };
        let mut record = Self {
            label: label.into(),
            home,
            data,
            bytes,
            owner,
            tracking: Tracking::Imported,
            listed: None,
            writes: 0.into(),
        };
        record.tracking = Tracking::Own(
            Ledger::inheriting(Mark::all_of(pending), &record.footprint()),
            Links::new(),
        );
        Ok(live::list(record, logical_bytes))
    }

    /// Returns a record for host memory that a Rust borrow protects from all other users.
    pub(crate) fn borrow(label: &str, data: NonNull<u8>, bytes: usize) -> Arc<Self> {
        let owner = Owner::Nobody;
        let tracking = Tracking::Own(Ledger::new(), Links::new());
        Arc::new(Self {
            label: label.into(),
            home: Home::HOST,
            data,
            bytes,
            owner,
            tracking,
            listed: None,
            writes: 0.into(),
        })
    }

    /// Returns a record for memory that was allocated elsewhere, and that `release` frees. Other
    /// Views may overlap the memory, unless it is `exclusive`.
    pub(crate) fn import(
        request: Request<'_>,
        data: NonNull<u8>,
        release: Option<Release>,
        exclusive: bool,
    ) -> Arc<Self> {
        let Request { label, home, bytes, .. } = request;
        let tracking = match exclusive {
            true => Tracking::Own(Ledger::new(), Links::new()),
            // Memory on loan belongs to the borrower, who may import it like any other memory. The
            // outer ledger would reject every use of it.
            false => live::containing(data.as_ptr())
                .filter(|outer| !outer.ledger().is_lent(data.addr().get()))
                .map_or(Tracking::Imported, Tracking::Within),
        };
        let counts = release.is_some() && !matches!(tracking, Tracking::Within(_));
        let owner = release.map_or(Owner::Nobody, Owner::Foreign);
        let record = Self {
            label: label.into(),
            home,
            data,
            bytes,
            owner,
            tracking,
            listed: None,
            writes: 0.into(),
        };
        if counts { live::list(record, bytes) } else { Arc::new(record) }
    }

    /// The aligned, dangling address of an allocation of zero bytes.
    pub(crate) const NOWHERE: NonNull<u8> =
        NonNull::new(ptr::without_provenance_mut(Block::ALIGNMENT)).unwrap();

    fn set_listed(&mut self, number: u64) {
        self.listed = Some(number);
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        match &self.tracking {
            Tracking::Own(ledger, _) => ledger,
            Tracking::Within(outer) => outer.ledger(),
            Tracking::Imported => &IMPORTS,
        }
    }

    /// Returns the address of the ledger. Records whose memory may overlap have the same one.
    #[inline]
    pub(crate) fn ledger_address(&self) -> usize {
        ptr::from_ref(self.ledger()).addr()
    }

    /// Returns the links of all memory that shares this record's ledger.
    #[inline]
    pub(crate) fn links(&self) -> &Links {
        match &self.tracking {
            Tracking::Own(_, links) => links,
            Tracking::Within(outer) => outer.links(),
            Tracking::Imported => &IMPORTED_LINKS,
        }
    }

    /// Returns whether this is an import of memory that belongs to another record.
    pub(crate) fn is_within_another(&self) -> bool {
        matches!(self.tracking, Tracking::Within(_))
    }

    /// Returns whether someone other than Granum decides how long the memory lasts.
    pub(crate) fn is_unowned(&self) -> bool {
        matches!(self.owner, Owner::Nobody) && self.bytes > 0
    }

    /// Returns whether this is host memory that may be freed as soon as an operation returns.
    pub(crate) fn is_borrowed(&self) -> bool {
        self.is_unowned() && self.home.kind == MemoryKind::Host
    }

    /// Returns whether a new allocation that is modelled on this one may come from a pool.
    pub(crate) fn is_pooled(&self) -> bool {
        !matches!(self.owner, Owner::Device { pooled: false, .. })
    }

    /// Returns the footprint of all the memory. For a pool's block it may be larger than the
    /// request.
    pub(crate) fn footprint(&self) -> Footprint {
        let bytes =
            if let Owner::Device { capacity, .. } = self.owner { capacity } else { self.bytes };
        Footprint::of_bytes(self.data.addr().get()..self.data.addr().get() + bytes)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let pending = self.ledger().pending(&self.footprint()).collect();
        let home = self.home;
        let bytes = self.bytes;
        let data = self.data;
        if let Some(number) = self.listed {
            live::unlist(data, number);
        }
        let address = data.expose_provenance();
        let data = move || NonNull::with_exposed_provenance(address);
        match (replace(&mut self.owner, Owner::Nobody), home.device) {
            (Owner::Device { capacity, pooled: true }, Some(open))
                if !lifecycle::is_finalized() =>
            {
                // SAFETY: this device's `allocate` returned the block for this kind. No hold is
                // left on a record that is being dropped, so `pending` has all unfinished work on
                // the block.
                unsafe {
                    open.device.release(home.kind, Block { pointer: data(), capacity, pending })
                }
            }
            (Owner::Device { .. }, Some(open)) => deferred::after(pending, bytes, move || {
                let Ok(_pass) = gate::enter() else { return };
                // SAFETY: this device's `allocate` returned the block for this kind, and `after`
                // calls this closure only when all work on the block has finished.
                unsafe { open.device.free(home.kind, data()) }
                    .unwrap_or_else(|cause| open.failed_in_drop(cause));
            }),
            (Owner::Host, _) => {
                // SAFETY: `cpu::allocate` returned the memory for this size. No View of it is left,
                // and `after` calls this closure only when all work on it has finished.
                deferred::after(pending, bytes, move || unsafe { cpu::deallocate(data(), bytes) })
            }
            (Owner::Foreign(release), _) => {
                // The allocation that contains this import must stay alive until `release` has run.
                let outer = replace(&mut self.tracking, Tracking::Imported);
                deferred::after(pending, bytes, move || drop((release(), outer)));
            }
            (Owner::Nobody | Owner::Device { .. }, _) => {}
        }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} in {}", self.label, self.home.name)
    }
}
