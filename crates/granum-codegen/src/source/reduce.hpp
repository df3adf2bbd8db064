// `parallel_reduce`. Each thread joins its items in a strided loop, and `granum_conclude` joins the threads.
GRANUM_FUNCTION void granum_work(const Arguments& arguments, Group& group) {
  Result total = granum_identity(arguments, group);
#ifdef GRANUM_VECTOR_SIZE
  // A CPU runs one SIMD vector of threads after another, so each vector takes a contiguous range of
  // items.
  const Offset threads = group.count * GRANUM_GROUP_SIZE;
  const Offset stride = GRANUM_VECTOR_SIZE, each = (arguments.count + threads - 1) / threads;
  const Offset start = (group.number * GRANUM_GROUP_SIZE + GRANUM_VECTOR_START) * each;
  const Offset count = start + stride * each < arguments.count ? start + stride * each : arguments.count;
  Offset n = start + GRANUM_VECTOR_LANE;
#else
  const Offset count = (Offset)arguments.count, stride = group.count * GRANUM_GROUP_SIZE;
  Offset n = group.number * GRANUM_GROUP_SIZE + GRANUM_THREAD;
#endif
#if GRANUM_SMALL
  // Four items at a time keep enough loads in flight to fill the memory bus.
  for (; n + 3 * stride < count; n += 4 * stride) {
    Result four[4];
#pragma unroll
    for (u32 k = 0; k < 4; ++k) four[k] = granum_run(arguments, group, n + k * stride);
#pragma unroll
    for (u32 k = 0; k < 4; ++k) total = granum_join(arguments, group, total, four[k]);
  }
#endif
#pragma unroll 1
  for (; n < count; n += stride) total = granum_join(arguments, group, total, granum_run(arguments, group, n));
  granum_conclude(arguments, group, total);
}
