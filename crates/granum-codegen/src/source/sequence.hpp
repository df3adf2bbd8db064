// Runs the groups from `first` up to `end`, exclusive, one after another on the calling thread.
GRANUM_FUNCTION void granum_run_groups(const Parameter& parameter, u64 first, u64 end, u64 groups) {
  if (first >= end) return;
  // No store can alias a local copy of the arguments, so the compiler can keep its fields in
  // registers.
  const Arguments arguments = granum_arguments(parameter);
#if GRANUM_PLAIN
  Group group = {0, first, groups};
  granum_run_blocks(arguments, group, end);
#else
  GroupMemory memory;
  for (u64 number = first; number < end; ++number) granum_group(arguments, &memory, number, groups);
#endif
}
