//! The host's side of the structures in generated source. After its header, every field of `Arguments`
//! fills a word.

use granum_ir::FaultId;
use smallvec::SmallVec;

/// The fields that every `Arguments` starts with.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The number of items.
    pub count: usize,
    /// The queue's [`Control`].
    pub control: *mut Control,
    /// The queue's [`Report`].
    pub report: *mut Report,
    /// For [`Record::site`] and [`Control::log`].
    pub site: u32,
    /// One for the first launch of a scan that takes two, and else zero.
    pub phase: u16,
    /// Which of [`Control::records`] a fault goes to.
    pub record: u16,
    /// For [`Record::stamp`].
    pub stamp: u64,
    /// Where the result goes, or null for [`Report::result`].
    pub result: *mut u8,
    /// For [`Report::sequence`].
    pub sequence: u64,
    /// Device memory for the groups: 64 bytes that are zero between launches, then two parts. The
    /// first has the partial results of a reduction, or the totals of a scan's tiles.
    pub workspace: *mut u8,
    /// The offset of the second part, which has each group's scratch of level 1.
    pub second_part: usize,
    /// How many of a group's own bytes are in use.
    pub local_bytes: u32,
    /// The size of a group's scratch of level 1, in units of 64 bytes.
    pub scratch_lines: u32,
}

/// Device memory through which kernels agree on what to tell the host. It starts as zeros, and
/// the host makes it so again.
#[repr(C)]
#[derive(Debug)]
pub struct Control {
    /// How many records have been claimed.
    pub faults: u32,
    /// How many words of the log have been asked for.
    pub logged: u32,
    /// How many words of `shown` have been asked for.
    pub shown_words: u32,
    unused: u32,
    /// The first fault of the launches that have each position.
    pub records: [Record; Self::RECORDS],
    /// The values that the messages of those faults show.
    pub shown: [u64; Self::SHOWN_WORDS],
    /// For each line: the site above one more than the number of the message, then its values.
    pub log: [u64; Self::LOG_WORDS],
}

impl Control {
    /// The size of the log.
    pub const LOG_WORDS: usize = 8192;
    /// The number of records.
    pub const RECORDS: usize = 128;
    /// The room for the values in the messages of faults.
    pub const SHOWN_WORDS: usize = 1024;
}

/// What a kernel says of a fault.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Nonzero once an item has taken it.
    pub claimed: u32,
    /// How many records were claimed before it.
    pub order: u32,
    /// See [`fault`](Self::fault).
    fault: u32,
    /// The site of the launch that had the fault.
    pub site: u32,
    /// Where the values of its message start in [`Control::shown`]. They are lost unless all fit.
    pub shown: u32,
    /// Nonzero if the fault was an item's, and not a reducer's.
    pub has_item: u32,
    /// The stamp of that launch.
    pub stamp: u64,
    /// The index that was out of bounds.
    pub index: u64,
    /// The extent that it missed.
    pub extent: u64,
    /// The components of the item's index, each extended by its sign.
    pub item: [u64; 6],
}

impl Record {
    /// The bits from here on say which item of a coarsened thread has failed.
    pub(crate) const COPY_SHIFT: u32 = 24;

    /// The place in the kernel that has failed.
    pub fn fault(&self) -> FaultId {
        FaultId((self.fault % (1 << Self::COPY_SHIFT)) as usize)
    }
}

/// What kernels tell the host. It starts as zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// Nonzero if a record has been claimed. The host resets it.
    pub failed: u64,
    /// Nonzero if the log is not empty. The host resets it.
    pub printed: u64,
    /// The sequence number of the last result, written after it.
    pub sequence: u64,
    /// The scalars of that result, each in the low end of a word.
    pub result: [u64; Self::RESULT_WORDS],
}

impl Report {
    /// The most scalars in a result.
    pub const RESULT_WORDS: usize = granum_ir::MOST_REDUCED;
}

/// How a kernel's `Arguments` reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// They are its parameter.
    Parameters,
    /// They are in the array [`CONSTANTS`]. Its parameter is two words that mean nothing.
    Constant,
    /// Its parameter is their address in device memory and a second word, so that every ABI passes
    /// it as it passes any other structure.
    Global,
}

/// The name of a kernel's array in constant memory.
pub const CONSTANTS: &str = "granum_constants";

/// The bytes of a kernel's `Arguments`.
#[derive(Clone, Debug)]
pub struct Arguments(SmallVec<[u64; 128]>);

impl Arguments {
    const HEADER_WORDS: usize = 10;

    /// Starts with room for the header.
    #[inline]
    pub fn new() -> Self {
        let mut arguments = Self(SmallVec::new());
        arguments.0.extend_from_slice(&[0; Self::HEADER_WORDS]);
        arguments
    }

    /// Fills in the header.
    #[inline]
    pub fn set_header(&mut self, header: &Header) {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let [control, report, result, workspace] =
            [header.control.cast(), header.report.cast(), header.result, header.workspace]
                .map(|pointer| pointer.expose_provenance() as u64);
        self.0[..Self::HEADER_WORDS].copy_from_slice(&[
            header.count as u64,
            control,
            report,
            pair(header.site, u32::from(header.phase) | u32::from(header.record) << 16),
            header.stamp,
            result,
            header.sequence,
            workspace,
            header.second_part as u64,
            pair(header.local_bytes, header.scratch_lines),
        ]);
    }

    /// Adds the next fields.
    #[inline]
    pub fn extend(&mut self, words: impl IntoIterator<Item = u64>) {
        words.into_iter().for_each(|word| self.0.push(word));
    }

    /// Adds the radix of a digit, and its reciprocal.
    pub fn push_divisor(&mut self, radix: usize) {
        self.extend([radix as u64, reciprocal(radix)]);
    }

    /// The structure.
    pub fn words(&self) -> &[u64] {
        &self.0
    }
}

/// A factor below 2^32 with a shift above it, which divide any number below 2^31 exactly.
pub(crate) fn reciprocal(radix: usize) -> u64 {
    let narrow = radix.clamp(1, 1 << 31) as u64;
    let shift = 31 + narrow.next_power_of_two().ilog2();
    (1u64 << shift).div_ceil(narrow) | u64::from(shift) << 32
}

impl Default for Arguments {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::Arguments;

    #[test]
    fn reciprocals_divide_exactly() {
        for radix in (1..300).chain([510, 65_535, 65_537, (1 << 30) + 1, (1 << 31) - 1]) {
            let mut arguments = Arguments::new();
            arguments.push_divisor(radix as usize);
            let reciprocal = *arguments.words().last().unwrap();
            let highest = (1u64 << 31) - 1;
            for number in
                [0, radix - 1, radix, highest / radix * radix - 1, highest / radix * radix, highest]
            {
                assert_eq!(
                    (number * (reciprocal & 0xffff_ffff)) >> (reciprocal >> 32),
                    number / radix,
                    "{number} / {radix}"
                );
            }
        }
    }
}
