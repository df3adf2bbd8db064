//! The shared allocation record: one for each allocation, kept alive by its Views.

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

/// The ledger of all imported memory. Footprints are addresses, so it tells imports apart where
/// they are distinct, and orders them where they overlap.
static IMPORTS: Ledger = Ledger::new();
/// The links of all imported memory.
static IMPORTED_LINKS: Links = Links::new();

/// An allocation: its label, its memory, and the work that uses it.
pub(crate) struct Record {
    pub(crate) label: Arc<str>,
    pub(crate) home: Home,
    pub(crate) data: NonNull<u8>,
    pub(crate) bytes: usize,
    owner: Owner,
    tracking: Tracking,
    /// Its number in the list of live records, if it is there.
    listed: Option<u64>,
    /// How many operations have set out to write it.
    pub(crate) writes: AtomicU64,
}

// SAFETY: the ledger orders every access to the memory, from whichever thread, and the
// deallocator is used only by the drop.
unsafe impl Send for Record {}
// SAFETY: as for `Send`.
unsafe impl Sync for Record {}

/// Who takes the memory back.
enum Owner {
    Nobody,
    Host,
    Device { capacity: usize, pooled: bool },
    Foreign(Release),
}

/// Where the work on the memory is recorded.
#[expect(clippy::large_enum_variant, reason = "nearly every record has its own ledger")]
enum Tracking {
    Own(Ledger, Links),
    Within(Arc<Record>),
    Imported,
}

/// What to allocate.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) label: &'a str,
    pub(crate) home: Home,
    pub(crate) bytes: usize,
    /// The size that tools and the list of live records are told.
    pub(crate) logical_bytes: usize,
    pub(crate) pooled: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn new(label: &'a str, home: Home, bytes: usize) -> Self {
        Self { label, home, bytes, logical_bytes: bytes, pooled: true }
    }
}

impl Record {
    /// Allocates memory with any content.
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

    /// A record for host memory that a Rust borrow keeps from everyone else.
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

    /// A record for memory from elsewhere, which `release` gives back. Other Views may share it,
    /// unless it is `exclusive`.
    pub(crate) fn import(
        request: Request<'_>,
        data: NonNull<u8>,
        release: Option<Release>,
        exclusive: bool,
    ) -> Arc<Self> {
        let Request { label, home, bytes, .. } = request;
        let tracking = match exclusive {
            true => Tracking::Own(Ledger::new(), Links::new()),
            // What is on loan is the borrower's memory, which the borrower may hand in like any other.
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

    /// An aligned address for an allocation of no bytes.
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

    /// A key that it shares with the records whose memory it may overlap.
    #[inline]
    pub(crate) fn ledger_address(&self) -> usize {
        ptr::from_ref(self.ledger()).addr()
    }

    /// The links of all memory that shares its ledger.
    #[inline]
    pub(crate) fn links(&self) -> &Links {
        match &self.tracking {
            Tracking::Own(_, links) => links,
            Tracking::Within(outer) => outer.links(),
            Tracking::Imported => &IMPORTED_LINKS,
        }
    }

    /// Whether it is an import of memory that another record has.
    pub(crate) fn is_within_another(&self) -> bool {
        matches!(self.tracking, Tracking::Within(_))
    }

    /// Whether someone else decides how long the memory lasts.
    pub(crate) fn is_unowned(&self) -> bool {
        matches!(self.owner, Owner::Nobody) && self.bytes > 0
    }

    /// Whether it is host memory that may be gone as soon as an operation returns.
    pub(crate) fn is_borrowed(&self) -> bool {
        self.is_unowned() && self.home.kind == MemoryKind::Host
    }

    /// Whether memory like this may come from a pool.
    pub(crate) fn is_pooled(&self) -> bool {
        !matches!(self.owner, Owner::Device { pooled: false, .. })
    }

    /// All of its memory, which for a pool's block may be more than was asked for.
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
                // SAFETY: the device gave this block, and the ledger lists all work on it.
                unsafe {
                    open.device.release(home.kind, Block { pointer: data(), capacity, pending })
                }
            }
            (Owner::Device { .. }, Some(open)) => deferred::after(pending, bytes, move || {
                let Ok(_pass) = gate::enter() else { return };
                // SAFETY: the device gave this block, and the work on it is over.
                unsafe { open.device.free(home.kind, data()) }
                    .unwrap_or_else(|cause| open.failed_in_drop(cause));
            }),
            (Owner::Host, _) => {
                // SAFETY: it was allocated with this size, and the work on it is over.
                deferred::after(pending, bytes, move || unsafe { cpu::deallocate(data(), bytes) })
            }
            (Owner::Foreign(release), _) => {
                // What it lies within must outlast the call.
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
