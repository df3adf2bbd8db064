// What every launch passes. `arguments.rs` is the host's side of these, and explains them.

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

struct Header {
  u64 count;
  Control* control;
  Report* report;
  u32 site;
  u16 phase, record;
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
// The qualifiers of what lies in a group's memory and in the device's. A dialect defines them if its
// compiler cannot tell the address space of a volatile access, and would use slower instructions.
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

// A volatile scalar of a group's memory, and one of the device's. Each access to it is made exactly once.
template <class T> using VolatileLocal = volatile GRANUM_LOCAL_SPACE T;
template <class T> using VolatileGlobal = volatile GRANUM_GLOBAL_SPACE T;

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

// A lane that fails only because another of its thread has, has nothing to report. Nor has a thread
// whose fault was not the first. One that has filled in the record has yet to add its item.
#define GRANUM_NO_FAULT 0xffffffffu
#define GRANUM_FAULT_OF_ANOTHER 0xfffffffeu
#define GRANUM_RECORDED 0xfffffffdu
#define GRANUM_RARELY(condition) __builtin_expect(condition, false)

struct Failure {
  u32 fault;
  u64 index, extent;
};

// The first item to fail fills in the launch's record. The host reads that once the queue is idle.
#ifdef GRANUM_COLD
GRANUM_COLD
#else
GRANUM_FUNCTION
#endif
u32 granum_fill_record(Control* control, Report* report, u32 position, u32 site, u64 stamp, u32 fault, u64 index, u64 extent) {
  Record* record = &control->records[position];
  if (granum_load_relaxed(&record->claimed) != 0 || granum_fetch_add(&record->claimed, 1u) != 0) return GRANUM_FAULT_OF_ANOTHER;
  record->order = granum_fetch_add(&control->faults, 1u);
  record->fault = fault;
  record->site = site;
  record->stamp = stamp;
  record->index = index;
  record->extent = extent;
  granum_store_relaxed(&report->failed, (u64)1);
  granum_system_fence();
  return GRANUM_RECORDED;
}

GRANUM_FUNCTION Failure granum_report(const Header& launch, const Failure failure) {
  if (failure.fault >= GRANUM_RECORDED) return failure;
  return Failure{granum_fill_record(launch.control, launch.report, launch.record, launch.site, launch.stamp, failure.fault, failure.index, failure.extent), 0, 0};
}

// Where a call is cheap, a fault is reported at once, so that no path has to carry its numbers.
GRANUM_FUNCTION Failure granum_fail(const Header& launch, u32 fault, u64 index, u64 extent) {
#ifdef GRANUM_COLD
  return granum_report(launch, Failure{fault, index, extent});
#else
  return Failure{fault, index, extent};
#endif
}

// Reports a fault at once. Gives room for the values of its message, if it is the first and they fit.
GRANUM_FUNCTION u64* granum_fail_showing(const Header& launch, Failure& failure, u32 fault, u32 words) {
  failure = granum_report(launch, Failure{fault, 0, 0});
  if (failure.fault != GRANUM_RECORDED) return 0;
  const u32 start = granum_fetch_add(&launch.control->shown_words, words);
  launch.control->records[launch.record].shown = start;
  return (u64)start + words <= GRANUM_SHOWN_WORDS ? &launch.control->shown[start] : 0;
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
