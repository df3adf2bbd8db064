// Runs the groups from `first` up to `end` on the calling thread, one after another.
GRANUM_FUNCTION void granum_run_groups(const Parameter& parameter, u64 first, u64 end, u64 groups) {
  if (first >= end) return;
  // No store can reach a private copy, so its fields stay in registers.
  const Arguments arguments = granum_arguments(parameter);
#if GRANUM_PLAIN
  Group group = {0, first, groups};
  granum_run_blocks(arguments, group, end);
#else
  GroupMemory memory;
  for (u64 number = first; number < end; ++number) granum_group(arguments, &memory, number, groups);
#endif
}
