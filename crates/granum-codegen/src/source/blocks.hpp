// `parallel_for` and `parallel_reduce` on a CPU device whose groups have one thread. Each group
// runs one block of consecutive items.
//
// Returns the first item of a block. The first `longer` blocks have one item more than the rest.
GRANUM_FUNCTION Offset granum_block_start(const Arguments& arguments, const Group& group, Offset block) {
  const Offset size = arguments.count / group.count, longer = arguments.count % group.count;
  return block * size + (block < longer ? block : longer);
}

#if GRANUM_RESULTS
// Joins the items from `n` up to `end`, exclusive. A result of 8 bytes gets several independent
// accumulators, which hide the latency of a join.
GRANUM_FUNCTION Result granum_join_block(const Arguments& arguments, Group& group, Offset n, Offset end) {
  const u32 width = 8;
  Result total = granum_identity(arguments, group);
  if constexpr (sizeof(Result) == 8) {
    Result lanes[width];
    for (Result& lane : lanes) lane = total;
    for (; n + width <= end; n += width) {
      for (u32 k = 0; k < width; ++k) lanes[k] = granum_join(arguments, group, lanes[k], granum_run(arguments, group, n + k));
    }
    for (const Result lane : lanes) total = granum_join(arguments, group, total, lane);
  }
#pragma unroll 1
  for (; n < end; ++n) total = granum_join(arguments, group, total, granum_run(arguments, group, n));
  return total;
}

// Runs the blocks from `group.number` up to `end`, exclusive. Each block has its own partial
// result, so the order of the joins does not depend on how the blocks are divided among the CPU's
// threads. The last thread to finish joins the partial results in order.
GRANUM_FUNCTION void granum_run_blocks(const Arguments& arguments, Group& group, Offset end) {
  Result* partials = (Result*)granum_first_part(arguments);
  for (Offset block = group.number; block < end; ++block) {
    partials[block] = granum_join_block(arguments, group, granum_block_start(arguments, group, block), granum_block_start(arguments, group, block + 1));
  }
  granum_device_fence();
  if (!granum_is_last(arguments, group, (u32)(end - group.number))) return;
  Result total = granum_published(&partials[0]);
#pragma unroll 1
  for (Offset block = 1; block < group.count; ++block) total = granum_join(arguments, group, total, granum_published(&partials[block]));
  granum_deliver(arguments, group, total);
}
#else
// Runs the blocks from `group.number` up to `end`, exclusive, as one loop that the compiler can
// vectorise.
GRANUM_FUNCTION void granum_run_blocks(const Arguments& arguments, Group& group, Offset end) {
  const Offset last = granum_block_start(arguments, group, end);
  for (Offset n = granum_block_start(arguments, group, group.number); n < last; ++n) granum_run(arguments, group, n);
}
#endif

GRANUM_FUNCTION void granum_work(const Arguments& arguments, Group& group) { granum_run_blocks(arguments, group, group.number + 1); }
