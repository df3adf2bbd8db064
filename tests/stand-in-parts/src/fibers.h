// The interface that replaces a GPU's threads for a kernel that runs on the CPU. See fibers.c.

#ifdef __cplusplus
extern "C" {
#endif

// The indices of the running thread and its group, and the shape of the launch.
extern struct Place { unsigned thread, group, groups, group_size, lanes; } stand_in_place;

// Waits for all threads of the group.
void stand_in_barrier(void);
// Offers `value` to the other lanes of the wavefront (a CUDA warp), waits for them, and returns the
// value that `lane` offered.
unsigned stand_in_shuffle(unsigned value, unsigned lane);

// Each stand-in defines this function. It runs the kernel as the thread that `stand_in_place`
// names.
void stand_in_thread(const void* parameter);

#ifdef __cplusplus
}
#endif

