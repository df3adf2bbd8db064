#define GRANUM_LANES 32

// The mask of the `width` lanes of the warp that form the caller's segment.
GRANUM_FUNCTION u32 granum_neighbours(u32 width) { return ~0u >> (32 - width) << (threadIdx.x % 32 & -width); }
GRANUM_FUNCTION void granum_sync_lanes(u32 width) { __syncwarp(granum_neighbours(width)); }

GRANUM_FUNCTION u32 granum_shuffle(u32 value, u32 lane, u32 width = GRANUM_LANES) {
  return __shfl_sync(granum_neighbours(width), value, lane % width, width);
}

#ifdef __CUDACC_RTC__
#define GRANUM_COLD static __device__ __noinline__

// In a kernel that contains a fence, `atomicAdd` waits for its result even if the result is unused.
// The `red` instruction returns no result.
#define GRANUM_ADDS
GRANUM_FUNCTION void granum_add(u32* place, u32 value) { asm volatile("red.global.add.u32 [%0], %1;" ::"l"(place), "r"(value)); }
GRANUM_FUNCTION void granum_add(u64* place, u64 value) { asm volatile("red.global.add.u64 [%0], %1;" ::"l"(place), "l"(value)); }
GRANUM_FUNCTION void granum_add(f32* place, f32 value) { asm volatile("red.global.add.f32 [%0], %1;" ::"l"(place), "f"(value)); }
#if __CUDA_ARCH__ >= 600
GRANUM_FUNCTION void granum_add(f64* place, f64 value) { asm volatile("red.global.add.f64 [%0], %1;" ::"l"(place), "d"(value)); }
#else
// GPUs before sm_60 have no atomic addition of `f64`, so it is a compare-and-swap loop.
GRANUM_FUNCTION f64 granum_fetch_add(f64* place, f64 value) {
  u64 seen = *(volatile u64*)place, expected;
  do {
    expected = seen;
    seen = atomicCAS((u64*)place, expected, (u64)__double_as_longlong(__longlong_as_double(expected) + value));
  } while (seen != expected);
  return __longlong_as_double(seen);
}
GRANUM_FUNCTION void granum_add(f64* place, f64 value) { granum_fetch_add(place, value); }
#endif

#define GRANUM_WIDE_LOADS
template <class T> GRANUM_FUNCTION T granum_load_wide_constant(const T* place) {
  union { T value; uint4 four; uint2 two; u32 one; } loaded;
  if constexpr (sizeof(T) == 16) loaded.four = __ldg((const uint4*)place);
  else if constexpr (sizeof(T) == 8) loaded.two = __ldg((const uint2*)place);
  else loaded.one = __ldg((const u32*)place);
  return loaded.value;
}

// With shorter vectors, the segments of a warp would vote one after another, which is slower than
// Granum's fallback of shuffles.
#if GRANUM_VECTOR_LENGTH == 32
#define GRANUM_BALLOTS
GRANUM_FUNCTION u32 granum_ballot(bool vote) { return __ballot_sync(~0u, vote); }
GRANUM_FUNCTION u32 granum_count_ones(u32 bits) { return __popc(bits); }
// This is PTX because the equivalent C++ compiles to two tests of the bit.
GRANUM_FUNCTION u32 granum_alike(u32 bits, u32 bit) {
  u32 alike;
  asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
               : "=r"(alike) : "r"(bits), "r"(bit));
  return alike;
}
#endif
#endif

template <class T> GRANUM_FUNCTION T granum_load_constant(const T* place) { return __ldg(place); }

#if __CUDA_ARCH__ >= 800
#define GRANUM_LOADS_AHEAD
template <class T> GRANUM_FUNCTION T granum_load_ahead(const T* place) {
  union { T value; u32 narrow; u64 wide; } loaded;
  if constexpr (sizeof(T) == 8) asm volatile("ld.global.nc.L2::256B.b64 %0, [%1];" : "=l"(loaded.wide) : "l"(place));
  else if constexpr (sizeof(T) == 4) asm volatile("ld.global.nc.L2::256B.b32 %0, [%1];" : "=r"(loaded.narrow) : "l"(place));
  else loaded.value = __ldg(place);
  return loaded.value;
}
#endif

// In PTX's memory model a volatile access is a relaxed one of system scope.
template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* place) { return *(const volatile T*)place; }
template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* place, T value) { *(volatile T*)place = value; }
