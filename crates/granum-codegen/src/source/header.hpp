// What every launch passes. `arguments.rs` is the host's side of these, and explains them.

struct Control {
  u32 faults, logged;
  u64 log[GRANUM_LOG_WORDS];
};

struct Report {
  u64 fault, site, stamp, index, extent, printed, sequence, result[GRANUM_RESULT_WORDS];
};

struct Header {
  u64 count;
  Control* control;
  Report* report;
  u32 site, phase;
  u64 stamp;
  u8* result;
  u64 sequence;
  u8* workspace;
  u64 second_part;
  u32 local_bytes, scratch_lines;
};

#ifndef GRANUM_OUTLINED
#define GRANUM_OUTLINED GRANUM_FUNCTION
#endif
#ifndef GRANUM_LOADS_AHEAD
#define granum_load_ahead granum_load_constant
#endif
#ifndef GRANUM_WIDE_LOADS
#define granum_load_wide_constant(place) (*(place))
#endif

// Adjacent scalars that one instruction loads or stores.
template <class T, u32 Count> struct alignas(Count * sizeof(T)) Wide { T lanes[Count]; };

// An element that is more than one scalar.
template <u64 Size, u64 Alignment> struct alignas(Alignment) Bytes { u8 bytes[Size]; };

// A scalar of a captured array.
template <class T> struct alignas(8) PaddedScalar { T value; };

// Takes the lowest digit off a number. Below 2^31 a product and a shift do the division.
template <class T> GRANUM_FUNCTION T granum_take_digit(T& number, T radix, u64 reciprocal) {
  const T rest = GRANUM_NARROW ? (T)((u64)(u32)number * (u32)reciprocal >> (u32)(reciprocal >> 32)) : number / radix;
  const T digit = number - rest * radix;
  number = rest;
  return digit;
}

// A lane that fails only because another of its thread has, has nothing to report.
#define GRANUM_NO_FAULT 0xffffffffu
#define GRANUM_FAULT_OF_ANOTHER 0xfffffffeu
#define GRANUM_RARELY(condition) __builtin_expect(condition, false)

struct Failure {
  u32 fault;
  u64 index, extent;
};

// The first item to fail fills in the report.
#ifdef GRANUM_COLD
GRANUM_COLD
#else
GRANUM_FUNCTION
#endif
void granum_fill_report(u32* faults, Report* report, u32 site, u64 stamp, u32 fault, u64 index, u64 extent) {
  if (granum_load_relaxed(faults) != 0 || granum_fetch_add(faults, 1u) != 0) return;
  report->site = site;
  report->stamp = stamp;
  report->index = index;
  report->extent = extent;
  granum_system_fence();
  granum_store_relaxed(&report->fault, (u64)fault + 1);
  granum_system_fence();
}

GRANUM_FUNCTION void granum_report(const Header& launch, const Failure failure) {
  if (failure.fault >= GRANUM_FAULT_OF_ANOTHER) return;
  granum_fill_report(&launch.control->faults, launch.report, launch.site, launch.stamp, failure.fault, failure.index, failure.extent);
}

// Where a call is cheap, a fault is reported at once, so that no path has to carry its numbers.
GRANUM_FUNCTION Failure granum_fail(const Header& launch, u32 fault, u64 index, u64 extent) {
#ifdef GRANUM_COLD
  granum_report(launch, Failure{fault, index, extent});
  return Failure{GRANUM_FAULT_OF_ANOTHER, 0, 0};
#else
  return Failure{fault, index, extent};
#endif
}

// Room for the values of one message, unless the log is full.
GRANUM_FUNCTION u64* granum_print(const Header& launch, u32 message, u32 words) {
  Control* control = launch.control;
  if (granum_load_relaxed(&control->logged) > GRANUM_LOG_WORDS) return 0;
  const u32 start = granum_fetch_add(&control->logged, words + 1);
  granum_store_relaxed(&launch.report->printed, (u64)1);
  granum_system_fence();
  if ((u64)start + words >= GRANUM_LOG_WORDS) return 0;
  control->log[start] = (u64)launch.site << 32 | (message + 1);
  return &control->log[start + 1];
}
