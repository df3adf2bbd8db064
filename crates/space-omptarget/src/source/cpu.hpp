// The entry point for x86-64 devices. Each OpenMP thread runs an equal chunk of the groups.
static void granum_region(Parameter parameter, int device, int groups, int threads) {
#pragma omp target parallel device(device) num_threads(threads) map(to : parameter)
  if (groups != 0) {
    const u64 thread = omp_get_thread_num(), team = omp_get_num_threads();
    granum_run_groups(parameter, groups * thread / team, groups * (thread + 1) / team, groups);
  }
}

extern "C" void granum_kernel(const Parameter* parameter, int device, int groups, int threads) {
  granum_region(groups != 0 ? *parameter : Parameter(), device, groups, threads);
}
