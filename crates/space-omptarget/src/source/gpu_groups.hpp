
// A group is an OpenMP team.
#define GRANUM_THREAD ((u32)omp_get_thread_num())
GRANUM_FUNCTION void granum_barrier() {
#pragma omp barrier
}
