// `parallel_for`. Each thread normally runs one item. If the launch may have fewer threads than items,
// the threads run a grid-stride loop.
GRANUM_FUNCTION void granum_work(const Arguments& arguments, Group& group) {
  const Offset count = (Offset)arguments.count;
#if GRANUM_LIGHT
  // For a large launch of a kernel that moves few bytes per item, the host starts a quarter of the
  // groups. Each thread then runs four items.
  if (group.count * GRANUM_GROUP_SIZE < count) {
    const Offset first = group.number * 4 * GRANUM_GROUP_SIZE + GRANUM_THREAD;
    if (first + 3 * GRANUM_GROUP_SIZE < count) {
#pragma unroll
      for (u32 k = 0; k < 4; ++k) granum_run(arguments, group, first + k * GRANUM_GROUP_SIZE);
    } else {
#pragma unroll 1
      for (Offset n = first; n < count; n += GRANUM_GROUP_SIZE) granum_run(arguments, group, n);
    }
    return;
  }
#endif
  const Offset first = group.number * GRANUM_GROUP_SIZE + GRANUM_THREAD;
#if GRANUM_NARROW && GRANUM_PLAIN
  if (first < count) granum_run(arguments, group, first);
#else
  for (Offset n = first; n < count; n += group.count * GRANUM_GROUP_SIZE) granum_run(arguments, group, n);
#endif
}

