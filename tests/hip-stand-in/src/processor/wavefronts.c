// CPU versions of the GPU intrinsics that return a thread's indices, synchronise threads and
// exchange values between lanes.

#include <stdint.h>

// The implicit kernel arguments, in the layout of AMD's code object version 5.
static struct {
  uint32_t groups[3];
  uint16_t group_size[3], remainder[3];
  char rest[232];
} hidden = {.groups = {1, 1, 1}, .group_size = {1, 1, 1}};

void granum_kernel(const void* parameter);
void stand_in_thread(const void* launched) { granum_kernel(launched); }

const void* amdgcn_implicitarg_ptr(void) {
  hidden.groups[0] = stand_in_place.groups;
  hidden.group_size[0] = stand_in_place.group_size;
  return &hidden;
}

uint32_t amdgcn_workitem_id_x(void) { return stand_in_place.thread; }
uint32_t amdgcn_workgroup_id_x(void) { return stand_in_place.group; }
void amdgcn_s_barrier(void) { stand_in_barrier(); }
void amdgcn_wave_barrier(void) { stand_in_shuffle(0, stand_in_place.thread); }
uint32_t amdgcn_ds_bpermute(uint32_t address, uint32_t value) { return stand_in_shuffle(value, address / 4); }

// The `mbcnt` intrinsics count the set bits of a mask that belong to lanes below the caller's.
static uint64_t lower_lanes(void) { return (UINT64_C(1) << stand_in_place.thread % stand_in_place.lanes) - 1; }
uint32_t amdgcn_mbcnt_lo(uint32_t mask, uint32_t sum) { return sum + __builtin_popcount(mask & lower_lanes()); }
uint32_t amdgcn_mbcnt_hi(uint32_t mask, uint32_t sum) { return sum + __builtin_popcount(mask & lower_lanes() >> 32); }

