//! The structures in which kernels report faults, printed lines and results to the host.
//! `source/header.hpp` declares the same structures for the device.

use granum_ir::FaultId;

/// The device memory in which a queue's kernels record faults and printed lines. It starts as zeros,
/// and the host zeroes it again after reading it.
#[repr(C)]
#[derive(Debug)]
pub struct Control {
    /// The number of records that have been claimed.
    pub faults: u32,
    /// The number of words of `log` that kernels have requested, which may exceed its size.
    pub logged: u32,
    /// The number of words of `shown` that kernels have requested, which may exceed its size.
    pub shown_words: u32,
    unused: u32,
    /// Record `n` holds the first fault among the launches whose [`Header::record`](crate::Header::record) is `n`.
    pub records: [Record; Self::RECORDS],
    /// The values to format into the messages of those faults.
    pub shown: [u64; Self::SHOWN_WORDS],
    /// The printed lines. The first word of a line has the launch's site in its high half, and the
    /// index of the message plus one in its low half. The values to format follow.
    pub log: [u64; Self::LOG_WORDS],
}

impl Control {
    /// The size of the log, in 64-bit words.
    pub const LOG_WORDS: usize = 8192;
    /// The number of fault records.
    pub const RECORDS: usize = 128;
    /// The room for the values in fault messages, in 64-bit words.
    pub const SHOWN_WORDS: usize = 1024;
}

/// The description of one kernel fault, such as an out-of-bounds index or a panic.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Nonzero once a failing thread has claimed the record.
    pub claimed: u32,
    /// The number of records that were claimed before this one.
    pub order: u32,
    /// The [failed check](Self::fault) in the low bits, and the failed item of a coarsened thread
    /// in the bits from `COPY_SHIFT` up.
    fault: u32,
    /// The [site](crate::Header::site) of the launch that failed.
    pub site: u32,
    /// The position in [`Control::shown`] of the message's values. If they do not all fit, none is stored.
    pub shown: u32,
    /// Nonzero if the fault occurred in an item, and zero if it occurred in a reducer.
    pub has_item: u32,
    /// The [stamp](crate::Header::stamp) of the launch that failed.
    pub stamp: u64,
    /// The index that was out of bounds.
    pub index: u64,
    /// The extent that the index was checked against.
    pub extent: u64,
    /// The components of the item's index, each sign-extended to 64 bits.
    pub item: [u64; 6],
}

impl Record {
    /// The bits of `fault` from this position up say which item of a coarsened thread failed.
    pub(crate) const COPY_SHIFT: u32 = 24;

    /// Returns the place in the kernel at which the fault occurred.
    pub fn fault(&self) -> FaultId {
        FaultId((self.fault % (1 << Self::COPY_SHIFT)) as usize)
    }
}

/// The small structure that the host reads first: a result, and flags that say whether the much
/// larger [`Control`] needs to be read. It starts as zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// Nonzero if a fault record has been claimed. The host resets it.
    pub failed: u64,
    /// Nonzero if the log is not empty. The host resets it.
    pub printed: u64,
    /// The sequence number of the latest result. The kernel writes it after the result.
    pub sequence: u64,
    /// The scalars of the latest result, each in the low bytes of a 64-bit word.
    pub result: [u64; Self::RESULT_WORDS],
}

impl Report {
    /// The largest number of scalars in a result.
    pub const RESULT_WORDS: usize = granum_ir::MOST_REDUCED;
}
