// The declarations that every kernel needs. `report.rs` defines and documents the host's side of the
// first three structures.

struct Record {
  u32 claimed, order, fault, site, shown, has_item;
  u64 stamp, index, extent, item[6];
};

struct Control {
  u32 faults, logged, shown_words, unused;
  Record records[GRANUM_RECORDS];
  u64 shown[GRANUM_SHOWN_WORDS], log[GRANUM_LOG_WORDS];
};

struct Report {
  u64 failed, printed, sequence, result[GRANUM_RESULT_WORDS];
};

#ifndef GRANUM_OUTLINED
#define GRANUM_OUTLINED GRANUM_FUNCTION
#endif
// The address-space qualifiers of a group's memory and of device memory. A dialect defines them if its
// compiler cannot infer the address space of a volatile access, and would use slower instructions.
#ifndef GRANUM_LOCAL_SPACE
#define GRANUM_LOCAL_SPACE
#define GRANUM_GLOBAL_SPACE
#endif
#ifndef GRANUM_LOADS_AHEAD
#define granum_load_ahead granum_load_constant
#endif
#ifndef GRANUM_WIDE_LOADS
#define granum_load_wide_constant(place) (*(place))
#endif

// Volatile scalars in a group's memory and in device memory. The compiler makes each access exactly once.
template <class T> using VolatileLocal = volatile GRANUM_LOCAL_SPACE T;
template <class T> using VolatileGlobal = volatile GRANUM_GLOBAL_SPACE T;

// Adjacent scalars that one instruction loads or stores.
template <class T, u32 Count> struct alignas(Count * sizeof(T)) Wide { T lanes[Count]; };

// A View element that consists of several scalars.
template <u64 Size, u64 Alignment> struct alignas(Alignment) Bytes { u8 bytes[Size]; };

// One scalar of a captured array, padded to the 64-bit word that the host packs it in.
template <class T> struct alignas(8) PaddedScalar { T value; };

// Removes the lowest digit from a mixed-radix number, and returns that digit. In a narrow kernel the number
// is below 2^31, and a multiplication and a shift replace the division.
template <class T> GRANUM_FUNCTION T granum_take_digit(T& number, T radix, u64 reciprocal) {
  const T rest = GRANUM_NARROW ? (T)((u64)(u32)number * (u32)reciprocal >> (u32)(reciprocal >> 32)) : number / radix;
  const T digit = number - rest * radix;
  number = rest;
  return digit;
}
