#if defined(__NVPTX__) && GRANUM_GROUP_MEMORY
#pragma omp begin declare target device_type(nohost)
static __attribute__((address_space(3), loader_uninitialized)) GroupMemory granum_memory;
#pragma omp end declare target
#define GRANUM_MEMORY (GroupMemory*)&granum_memory
#else
#define GRANUM_MEMORY 0
#endif

// The entry point for GPUs. There is no code between the two directives, so every thread runs from
// the start of the kernel (SPMD mode). libomptarget may start fewer teams than requested, so each
// team loops over groups. It starts fewer threads only under a low OMP_TEAMS_THREAD_LIMIT, with
// which the backend refuses to start.
static void granum_region(Parameter parameter, int device, int groups) {
#pragma omp target teams device(device) num_teams(groups != 0 ? groups : 1) thread_limit(GRANUM_GROUP_SIZE) map(to : parameter)
#pragma omp parallel
  if (groups != 0 && omp_get_num_threads() == GRANUM_GROUP_SIZE) {
    // No store can alias a local copy of the arguments, so the compiler can keep its fields in
    // registers.
    const Arguments arguments = granum_arguments(parameter);
#pragma nounroll
    for (u32 group = omp_get_team_num(); group < (u32)groups; group += omp_get_num_teams()) {
      granum_group(arguments, GRANUM_MEMORY, group, groups);
#if GRANUM_GROUP_MEMORY
      granum_barrier();
#endif
    }
  }
}

extern "C" void granum_kernel(const Parameter* parameter, int device, int groups, int) {
  granum_region(groups != 0 ? *parameter : Parameter(), device, groups);
}
