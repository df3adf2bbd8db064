// Team kernels. Each group runs the teams of the league one after another, in a grid-stride loop,
// and zeroes the scratch memory before each team. A team's contribution to a reduction is the value
// of its first thread. Once a thread has failed, the group runs no further teams if the kernel has
// collectives or scratch memory.
GRANUM_FUNCTION void granum_work(const Arguments& arguments, Group& group) {
#if GRANUM_MEETS
  granum_zero((VolatileLocal<u64>*)&group.memory->marks[0][0], sizeof group.memory->marks);
#endif
#if GRANUM_RESULTS
  Result total = granum_identity(arguments, group);
#endif
#pragma unroll 1
  for (Offset n = group.number; n < (Offset)arguments.count; n += group.count) {
#if GRANUM_MEETS
#if GRANUM_LOCAL_BYTES
    granum_zero_own(arguments, group);
#endif
#if GRANUM_FAR_SCRATCH
    granum_zero((VolatileGlobal<u64>*)granum_scratch(arguments, group), (u64)arguments.scratch_lines * 64);
#endif
    granum_barrier();
#endif
#if GRANUM_RESULTS
    const Result own = granum_run(arguments, group, n);
    if (GRANUM_THREAD == 0) total = granum_join(arguments, group, total, own);
#else
    granum_run(arguments, group, n);
#endif
#if GRANUM_MEETS
    if (group.left || granum_meet(group, Failure{group.failed ? GRANUM_FAULT_OF_ANOTHER : GRANUM_NO_FAULT, 0, 0})) break;
#endif
  }
#if GRANUM_RESULTS
  granum_conclude(arguments, group, total);
#endif
}
