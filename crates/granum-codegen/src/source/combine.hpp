// Reductions and scans across the threads of one group, and the last step of a device-wide reduction.
#if GRANUM_RESULTS
#if defined(GRANUM_LANES) && GRANUM_GROUP_SIZE % 32 == 0 && GRANUM_RESULT_SIZE <= 64
// Each warp of 32 consecutive threads first combines its values by shuffles, which need no barrier.
#define GRANUM_WARPS (GRANUM_GROUP_SIZE / 32)

// Returns the value that another lane of the warp passes as `own`.
GRANUM_FUNCTION Result granum_result_of(const Result own, u32 lane) {
  ResultWords both = {};
  both.result = own;
#pragma unroll
  for (u32 half = 0; half < sizeof(Result) / 4; ++half) both.halves[half] = granum_shuffle(both.halves[half], lane, 32);
  return both.result;
}

// Joins one value from each thread of the group, in thread order: a tree reduction in each warp,
// and then a serial one over the warps. Only thread 0 gets the result.
GRANUM_FUNCTION Result granum_join_group(const Arguments& arguments, Group& group, Result own) {
  const u32 thread = GRANUM_THREAD;
  GRANUM_UNROLL
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const Result other = granum_result_of(own, thread + distance);
    if (thread % (2 * distance) == 0) own = granum_join(arguments, group, own, other);
  }
  if (thread % 32 == 0) group.memory->values[thread / 32] = own;
  granum_barrier();
  if (thread != 0) return own;
  GRANUM_UNROLL
  for (u32 warp = 1; warp < GRANUM_WARPS; ++warp) own = granum_join(arguments, group, own, group.memory->values[warp]);
  return own;
}

// An exclusive scan across the group: returns the join of the values of all earlier threads, and
// sets `total` to the join of all values. Each warp runs a Hillis-Steele scan.
GRANUM_FUNCTION Result granum_scan_group(const Arguments& arguments, Group& group, Result own, Result& total) {
  const u32 thread = GRANUM_THREAD, lane = thread % 32;
  GRANUM_UNROLL
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const Result other = granum_result_of(own, lane - distance);
    if (lane >= distance) own = granum_join(arguments, group, other, own);
  }
  if (lane == 31) group.memory->values[thread / 32] = own;
  const Result within = granum_result_of(own, lane - 1);
  granum_barrier();
  Result before = total = granum_identity(arguments, group);
  GRANUM_UNROLL
  for (u32 warp = 0; warp < GRANUM_WARPS; ++warp) {
    if (warp == thread / 32) before = total;
    total = granum_join(arguments, group, total, group.memory->values[warp]);
  }
  granum_barrier();
  return lane == 0 ? before : granum_join(arguments, group, before, within);
}
#else
// Without warp shuffles, the values pass through the group's memory. This is a tree reduction in
// thread order, and only thread 0 gets the result.
GRANUM_FUNCTION Result granum_join_group(const Arguments& arguments, Group& group, Result own) {
  const u32 thread = GRANUM_THREAD;
  Result* values = group.memory->values;
  values[thread] = own;
  GRANUM_UNROLL
  for (u32 distance = 1; distance < GRANUM_GROUP_SIZE; distance *= 2) {
    granum_barrier();
    if (thread % (2 * distance) == 0 && thread + distance < GRANUM_GROUP_SIZE)
      values[thread] = own = granum_join(arguments, group, own, values[thread + distance]);
  }
  return own;
}

// An exclusive Hillis-Steele scan across the group: returns the join of the values of all earlier
// threads, and sets `total` to the join of all values.
GRANUM_FUNCTION Result granum_scan_group(const Arguments& arguments, Group& group, Result own, Result& total) {
  const u32 thread = GRANUM_THREAD;
  Result* values = group.memory->values;
  values[thread] = own;
  granum_barrier();
  GRANUM_UNROLL
  for (u32 distance = 1; distance < GRANUM_GROUP_SIZE; distance *= 2) {
    if (thread >= distance) own = granum_join(arguments, group, values[thread - distance], own);
    granum_barrier();
    values[thread] = own;
    granum_barrier();
  }
  total = values[GRANUM_GROUP_SIZE - 1];
  const Result before = thread == 0 ? granum_identity(arguments, group) : values[thread - 1];
  granum_barrier();
  return before;
}
#endif

// Finishes a reduction, given each thread's `total`. Every group publishes a partial result. The
// last group to finish joins those in a fixed order and delivers the result, so one launch is
// enough.
GRANUM_FUNCTION void granum_conclude(const Arguments& arguments, Group& group, Result total) {
  const u32 thread = GRANUM_THREAD;
  total = granum_join_group(arguments, group, total);
  if (group.count > 1) {
    Result* partials = (Result*)granum_first_part(arguments);
    if (thread == 0) {
      granum_publish(&partials[group.number], total);
      group.memory->word = granum_is_last(arguments, group);
    }
    granum_barrier();
    if (!group.memory->word) return;
    total = granum_identity(arguments, group);
    for (u32 other = thread; other < group.count; other += GRANUM_GROUP_SIZE) {
      total = granum_join(arguments, group, total, granum_published(&partials[other]));
    }
    total = granum_join_group(arguments, group, total);
  }
  if (thread == 0) granum_deliver(arguments, group, total);
}
#endif

