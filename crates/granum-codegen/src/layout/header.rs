//! The fields that every kernel's arguments start with. The C++ declaration, the size and the
//! packing are all generated from the Rust structure.

use crate::report::{Control, Report};

/// Defines the header, together with its C++ fields, its size and its packing. Each field is aligned
/// to its own size, as a C++ compiler aligns it.
macro_rules! header {
    ($(#[$meta:meta])* pub struct Header { $($(#[$doc:meta])* pub $name:ident: $ty:ty,)* }) => {
        $(#[$meta])*
        pub struct Header {
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl Header {
            /// The C++ type and the name of each field, in order.
            pub(crate) const FIELDS: &[(&str, &str)] = &[$((<$ty>::CPP, stringify!($name))),*];

            /// The size of the header, in 64-bit words.
            pub(crate) const WORDS: usize = {
                let mut end = 0usize;
                $(end = end.next_multiple_of(<$ty>::BYTES) + <$ty>::BYTES;)*
                end.div_ceil(8)
            };

            /// Returns the header as a little-endian device reads it.
            #[inline]
            pub(crate) fn to_words(self) -> [u64; Self::WORDS] {
                let mut words = [0; Self::WORDS];
                let mut end = 0usize;
                $(
                    let offset = end.next_multiple_of(<$ty>::BYTES);
                    words[offset / 8] |= self.$name.bits() << (offset % 8 * 8);
                    end = offset + <$ty>::BYTES;
                )*
                debug_assert_eq!(end.div_ceil(8), Self::WORDS);
                words
            }
        }
    };
}

header! {
    /// The fields that every kernel's arguments start with.
    #[derive(Clone, Copy, Debug)]
    pub struct Header {
        /// The number of linear indices that the launch runs. Without tiles, it is the number of items.
        pub count: usize,
        /// The queue's [`Control`] block.
        pub control: *mut Control,
        /// The queue's [`Report`].
        pub report: *mut Report,
        /// The number by which the host finds the labels of this launch. The kernel copies it into a
        /// fault's record and into each line of [`Control::log`].
        pub site: u32,
        /// 1 for the first launch of a scan that takes two launches, and 0 otherwise.
        pub phase: u16,
        /// The index in [`Control::records`] at which this launch reports a fault.
        pub record: u16,
        /// The position of the launch in its queue. The kernel copies it into a fault's record.
        pub stamp: u64,
        /// The address to write a reduction's result to, or null to write it to [`Report::result`].
        pub result: *mut u8,
        /// The value that the kernel stores in [`Report::sequence`] after it has written its result.
        pub sequence: u64,
        /// Device memory that the groups work in. It starts with 64 bytes of counters, which are zero
        /// between launches, and two parts follow. The first part holds the partial results of a
        /// reduction, or the totals of a scan's tiles.
        pub workspace: *mut u8,
        /// The byte offset of the workspace's second part, which holds each group's level-1 scratch.
        pub second_part: usize,
        /// The bytes of a group's memory that hold level-0 scratch and private copies.
        pub local_bytes: u32,
        /// The size of one group's level-1 scratch, in units of 64 bytes.
        pub scratch_lines: u32,
    }
}

/// A type that a field of the header may have.
trait Scalar: Copy {
    /// The type's name in C++.
    const CPP: &str;
    /// The type's size on the device.
    const BYTES: usize;

    /// Returns the value, zero-extended to 64 bits.
    fn bits(self) -> u64;
}

macro_rules! scalars {
    ($($ty:ty => $cpp:literal, $bytes:literal;)*) => {$(
        impl Scalar for $ty {
            const CPP: &str = $cpp;
            const BYTES: usize = $bytes;

            // Casting a pointer to an integer exposes its provenance.
            #[inline(always)]
            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

scalars! {
    u16 => "u16", 2;
    u32 => "u32", 4;
    u64 => "u64", 8;
    usize => "u64", 8;
    *mut u8 => "u8*", 8;
    *mut Control => "Control*", 8;
    *mut Report => "Report*", 8;
}
