//! Builds a *facade*: a minimal ELF shared library that overrides a few functions of another
//! library.
//!
//! The facade contains no code, so no compiler is needed to build it. Its symbols are the absolute
//! addresses of functions in this process. It depends on the other library, so the dynamic loader
//! finds every other symbol there.

/// The ELF header of a shared object for x86-64, as 64-bit words. Three program headers follow it.
const HEADER: [u64; 8] = [
    u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"),
    0,
    // `ET_DYN`, `EM_X86_64` and `EV_CURRENT`.
    3 | 62 << 16 | 1 << 32,
    0,
    HEADER_BYTES,
    0,
    HEADER_BYTES << 32 | SEGMENT_BYTES << 48,
    SEGMENTS,
];
const HEADER_BYTES: u64 = 64;
const SEGMENTS: u64 = 3;
const SEGMENT_BYTES: u64 = 56;
const SYMBOL_BYTES: u64 = 24;
const DYNAMIC_BYTES: u64 = 8 * 16;
const PAGE_BYTES: u64 = 4096;

// Constants from elf.h.
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_GNU_STACK: u64 = 0x6474_e551;
const PF_READ_WRITE: u64 = 6;
const DT_NULL: u64 = 0;
const DT_NEEDED: u64 = 1;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_SONAME: u64 = 14;
const GLOBAL_FUNCTION: u64 = 0x12;
const SHN_ABS: u64 = 0xfff1;

/// Returns the bytes of a facade whose soname is `name`. It exports `functions`, given by name and
/// address, and depends on the library `behind`.
pub(crate) fn image(name: &str, behind: &str, functions: &[(&str, usize)]) -> Vec<u8> {
    let mut strings = vec![0];
    let mut intern = |text: &str| {
        let offset = strings.len() as u64;
        strings.extend(text.bytes().chain([0]));
        offset
    };
    let [name, behind] = [name, behind].map(&mut intern);
    let mut symbols = vec![[0; 3]];
    for (function, address) in functions {
        symbols.push([
            intern(function) | GLOBAL_FUNCTION << 32 | SHN_ABS << 48,
            *address as u64,
            0,
        ]);
    }
    // The hash table has one bucket, whose chain runs from the last symbol down to the null symbol.
    let count = symbols.len() as u32;
    let chain = (0..count).map(|symbol| symbol.saturating_sub(1));
    let hash: Vec<_> =
        [1, count, count - 1].into_iter().chain(chain).flat_map(u32::to_le_bytes).collect();

    let dynamic_start = HEADER_BYTES + SEGMENTS * SEGMENT_BYTES;
    let symbols_start = dynamic_start + DYNAMIC_BYTES;
    let hash_start = symbols_start + u64::from(count) * SYMBOL_BYTES;
    let strings_start = hash_start + hash.len() as u64;
    let segment = |kind: u64, start, bytes, alignment| {
        [kind | PF_READ_WRITE << 32, start, start, start, bytes, bytes, alignment]
    };
    let segments = [
        segment(PT_LOAD, 0, strings_start + strings.len() as u64, PAGE_BYTES),
        segment(PT_DYNAMIC, dynamic_start, DYNAMIC_BYTES, 8),
        // Without this segment, the loader would make the process's stacks executable.
        segment(PT_GNU_STACK, 0, 0, 16),
    ];
    let dynamic = [
        [DT_SONAME, name],
        [DT_NEEDED, behind],
        [DT_HASH, hash_start],
        [DT_SYMTAB, symbols_start],
        [DT_SYMENT, SYMBOL_BYTES],
        [DT_STRTAB, strings_start],
        [DT_STRSZ, strings.len() as u64],
        [DT_NULL, 0],
    ];
    let words = [&HEADER, segments.as_flattened(), dynamic.as_flattened(), symbols.as_flattened()];
    words.concat().into_iter().flat_map(u64::to_le_bytes).chain(hash).chain(strings).collect()
}
