// The functions through which a kernel reports faults and prints lines.

// Values of `Failure::fault` that name no check in the kernel:
// - GRANUM_NO_FAULT: the thread has not failed.
// - GRANUM_FAULT_OF_ANOTHER: there is nothing to report, either because the lane stopped only after another
//   lane of its thread failed, or because another thread claimed the record first.
// - GRANUM_RECORDED: the thread has filled in the record, and has yet to add the index of its item.
#define GRANUM_NO_FAULT 0xffffffffu
#define GRANUM_FAULT_OF_ANOTHER 0xfffffffeu
#define GRANUM_RECORDED 0xfffffffdu
#define GRANUM_RARELY(condition) __builtin_expect(condition, false)

struct Failure {
  u32 fault;
  u64 index, extent;
};

// The first item to fail fills in the launch's record. The host reads the record once the queue is idle.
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

// If the dialect has inexpensive cold calls, a fault is reported at once, so that no later code has to keep
// the index and the extent in registers.
GRANUM_FUNCTION Failure granum_fail(const Header& launch, u32 fault, u64 index, u64 extent) {
#ifdef GRANUM_COLD
  return granum_report(launch, Failure{fault, index, extent});
#else
  return Failure{fault, index, extent};
#endif
}

// Reports a fault at once. Returns where to store the values of its message, or null if the fault is not
// the first or the values do not fit.
GRANUM_FUNCTION u64* granum_fail_showing(const Header& launch, Failure& failure, u32 fault, u32 words) {
  failure = granum_report(launch, Failure{fault, 0, 0});
  if (failure.fault != GRANUM_RECORDED) return 0;
  const u32 start = granum_fetch_add(&launch.control->shown_words, words);
  launch.control->records[launch.record].shown = start;
  return (u64)start + words <= GRANUM_SHOWN_WORDS ? &launch.control->shown[start] : 0;
}

// Starts a line of the log. Returns where to store the line's values, or null if the log is full.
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
