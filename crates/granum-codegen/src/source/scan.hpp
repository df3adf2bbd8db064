// The device-wide exclusive scan (prefix sum) behind `parallel_scan`.
//
// The items are cut into tiles of consecutive items, and each group scans one tile. A tile's
// "aggregate" is the join of its items. Its "exclusive prefix" is the join of all earlier tiles, and
// its "inclusive prefix" also includes the tile itself. `granum_work`, at the end of this file, has
// the steps. A group finds its tile's exclusive prefix in one of two ways:
//
// - If the device guarantees forward progress (GRANUM_SINGLE_PASS), by a single-pass scan with
//   decoupled look-back: the group waits for values that the groups of earlier tiles publish.
// - Otherwise by reduce-then-scan, which launches the kernel twice.
//
// In both, the order in which the earlier tiles are joined depends only on the tile's number and
// never on timing, so a floating-point scan returns bitwise identical results in every run.

// The number of items in a tile. Each thread scans a "run" of GRANUM_SCAN_EACH consecutive items.
#define GRANUM_TILE (GRANUM_GROUP_SIZE * GRANUM_SCAN_EACH)
// The distance between two runs in the group's memory. One element of padding follows each run, to
// avoid bank conflicts. So item `i` of the tile is stored at `i + i / GRANUM_SCAN_EACH`.
#define GRANUM_RUN_STRIDE (GRANUM_SCAN_EACH + 1)

#if GRANUM_SINGLE_PASS
// A `Result` that one group publishes for other groups. Each 64-bit word holds 32 bits of the value
// in its low half and a ready flag in its high half. One atomic store writes both, so no fence is
// needed between value and flag. The host zeroes all messages before the launch.
struct Message { u64 words[sizeof(Result) / 4]; };
#define GRANUM_READY_FLAG (1ull << 32)

GRANUM_FUNCTION void granum_send(Message* message, const Result result) {
  ResultWords both = {};
  both.result = result;
  for (u32 half = 0; half < sizeof(Result) / 4; ++half) granum_store_relaxed(&message->words[half], GRANUM_READY_FLAG | both.halves[half]);
}

// Spins until every word of the message has its ready flag, and returns the value.
GRANUM_FUNCTION Result granum_await(const Message* message) {
  for (ResultWords both;;) {
    u64 common_bits = ~0ull;
    for (u32 half = 0; half < sizeof(Result) / 4; ++half) {
      const u64 word = granum_load_relaxed(&message->words[half]);
      both.halves[half] = (u32)word, common_bits &= word;
    }
    if (common_bits >> 32) return both.result;
  }
}

// Returns the number of the tile that this group scans. Groups may start in any order, so they draw
// their tiles from an atomic counter. A group then waits only for groups that have already started,
// and cannot deadlock. The group that draws the last tile resets the counter for the next launch.
GRANUM_FUNCTION u32 granum_take_tile(const Arguments& arguments, Group& group) {
  if (group.count == 1) return 0;
  if (GRANUM_THREAD == 0) {
    u32* next_tile = granum_counters(arguments) + 1;
    if ((group.memory->word = granum_fetch_add(next_tile, 1u)) + 1 == group.count) granum_store_relaxed(next_tile, 0u);
  }
  granum_barrier();
  return group.memory->word;
}

// The look-back: returns the tile's exclusive prefix to every thread of the group.
//
// The usual form of the algorithm looks back until it finds any inclusive prefix, so the order of
// its joins depends on timing. Here the look-back window is fixed. The tiles form batches of
// GRANUM_GROUP_SIZE. The last tile of a batch publishes its inclusive prefix, and every other tile
// publishes its aggregate. A tile's exclusive prefix is then the join of the previous batch's
// inclusive prefix, which thread 0 waits for, and the aggregates of the earlier tiles of its own
// batch, which threads 1 to `place_in_batch` wait for. So no thread waits for more than one message.
GRANUM_FUNCTION Result granum_tile_prefix(const Arguments& arguments, Group& group, u32 tile, const Result aggregate) {
  // This thread waits for the tile just before `after_awaited`.
  const u32 thread = GRANUM_THREAD, place_in_batch = tile % GRANUM_GROUP_SIZE, after_awaited = tile - place_in_batch + thread;
  Message* messages = (Message*)granum_first_part(arguments);
  Result prefix = granum_identity(arguments, group);
  if (group.count == 1) return prefix;
  // The aggregate is published before any wait, so that the tiles of a batch do not wait in a chain.
  if (thread == 0 && place_in_batch + 1 != GRANUM_GROUP_SIZE) granum_send(&messages[tile], aggregate);
  if (thread <= place_in_batch && after_awaited != 0) prefix = granum_await(&messages[after_awaited - 1]);
  prefix = granum_join_group(arguments, group, prefix);
  if (thread == 0) {
    if (place_in_batch + 1 == GRANUM_GROUP_SIZE) granum_send(&messages[tile], granum_join(arguments, group, prefix, aggregate));
    group.memory->before = prefix;
  }
  granum_barrier();
  return group.memory->before;
}
#else
// The workspace holds the aggregates of all tiles, followed by their inclusive prefixes.
GRANUM_FUNCTION Result* granum_aggregates(const Arguments& arguments) { return (Result*)granum_first_part(arguments); }
GRANUM_FUNCTION Result* granum_inclusive_prefixes(const Arguments& arguments, const Group& group) { return granum_aggregates(arguments) + group.count; }
GRANUM_FUNCTION u32 granum_take_tile(const Arguments&, Group& group) { return group.number; }

// In the first launch (phase 1), each group publishes its tile's aggregate, and the last group to
// finish scans the aggregates serially. The caller ignores the returned value. In the second launch
// (phase 0), this returns the tile's exclusive prefix to every thread of the group.
GRANUM_FUNCTION Result granum_tile_prefix(const Arguments& arguments, Group& group, u32 tile, const Result aggregate) {
  Result prefix = granum_identity(arguments, group);
  if (arguments.phase == 0) return tile == 0 ? prefix : granum_inclusive_prefixes(arguments, group)[tile - 1];
  if (GRANUM_THREAD != 0) return prefix;
  granum_publish(&granum_aggregates(arguments)[tile], aggregate);
  if (!granum_is_last(arguments, group)) return prefix;
  for (u32 other = 0; other < group.count; ++other) {
    granum_inclusive_prefixes(arguments, group)[other] = prefix = granum_join(arguments, group, prefix, granum_published(&granum_aggregates(arguments)[other]));
  }
  return prefix;
}
#endif

// Scans one tile. The user's code runs in a striped arrangement, in which neighbouring threads take
// neighbouring items, so that its memory accesses coalesce. The scan itself needs a blocked
// arrangement, in which each thread has one run. The values change arrangement in the group's memory.
GRANUM_FUNCTION void granum_work(const Arguments& arguments, Group& group) {
  const u32 thread = GRANUM_THREAD, tile = granum_take_tile(arguments, group);
  const Offset count = (Offset)arguments.count, tile_start = (Offset)tile * GRANUM_TILE;
  Result *staged = group.memory->tile, *run = staged + thread * GRANUM_RUN_STRIDE;

  // 1. Compute the value of each item (striped). Items beyond the range get the identity.
  Result values[GRANUM_SCAN_EACH];
  GRANUM_UNROLL
  for (u32 k = 0; k < GRANUM_SCAN_EACH; ++k) {
    const u32 item = k * GRANUM_GROUP_SIZE + thread;
    values[k] = tile_start + item < count ? granum_run(arguments, group, tile_start + item) : granum_identity(arguments, group);
  }
  // 2. Stage the values in the group's memory.
  GRANUM_UNROLL
  for (u32 k = 0; k < GRANUM_SCAN_EACH; ++k) {
    const u32 item = k * GRANUM_GROUP_SIZE + thread;
    staged[item + item / GRANUM_SCAN_EACH] = values[k];
  }
  granum_barrier();
  // 3. Reduce each run (blocked), and scan the totals of the runs across the group.
  Result run_total = run[0], aggregate;
  for (u32 k = 1; k < GRANUM_SCAN_EACH; ++k) run_total = granum_join(arguments, group, run_total, run[k]);
  const Result earlier_runs = granum_scan_group(arguments, group, run_total, aggregate);

  // 4. Find the tile's exclusive prefix. The first of two launches ends here. The group of the last
  //    tile delivers the total of the whole scan.
  Result prefix = granum_tile_prefix(arguments, group, tile, aggregate);
  if (arguments.phase != 0) return;
  if (thread == 0 && tile + 1 == group.count) granum_deliver(arguments, group, granum_join(arguments, group, prefix, aggregate));
  // 5. Replace each staged value by the exclusive prefix of its item (blocked).
  prefix = granum_join(arguments, group, prefix, earlier_runs);
  for (u32 k = 0; k < GRANUM_SCAN_EACH; ++k) {
    const Result value = run[k];
    run[k] = prefix;
    prefix = granum_join(arguments, group, prefix, value);
  }
  granum_barrier();
  // 6. Pass each item's prefix and value to the user's second kernel (striped).
  GRANUM_UNROLL
  for (u32 k = 0; k < GRANUM_SCAN_EACH; ++k) {
    const u32 item = k * GRANUM_GROUP_SIZE + thread;
    if (tile_start + item < count) granum_run_emit(arguments, group, tile_start + item, staged[item + item / GRANUM_SCAN_EACH], values[k]);
  }
}
