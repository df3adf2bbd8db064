extern "C" int omp_get_thread_num(), omp_get_num_threads();

// Each OpenMP thread runs an equal chunk of the groups.
extern "C" void granum_kernel(const Parameter* parameter, u64 groups) {
#pragma omp parallel if (groups > 1)
  {
    const u64 thread = omp_get_thread_num(), threads = omp_get_num_threads();
    granum_run_groups(*parameter, groups * thread / threads, groups * (thread + 1) / threads, groups);
  }
}
