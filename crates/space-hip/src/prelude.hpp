// From gfx10 on, HIP uses wavefronts of 32 lanes. Newer compilers have no macro for the width
// itself.
#if defined(__GFX8__) || defined(__GFX9__)
#define GRANUM_LANES 64
#else
#define GRANUM_LANES 32
#endif

// On AMD GPUs, LLVM infers no address space for a volatile access, nor for any access in a function
// that is not inlined. Without these qualifiers, such accesses would become `flat_` instructions.
// Those are slower than the `ds_` instructions of the local data share, and a volatile one is
// followed by a wait for all outstanding memory accesses.
#ifdef __AMDGCN__
#define GRANUM_LOCAL_SPACE __attribute__((address_space(3)))
#define GRANUM_GLOBAL_SPACE __attribute__((address_space(1)))

#define GRANUM_LOCAL_ATOMICS
template <class T> GRANUM_FUNCTION T granum_local_fetch_add(T* place, T value) {
  return __hip_atomic_fetch_add((GRANUM_LOCAL_SPACE T*)place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}
template <class T> GRANUM_FUNCTION T granum_local_compare_exchange(T* place, T expected, T wanted) {
  __hip_atomic_compare_exchange_strong((GRANUM_LOCAL_SPACE T*)place, &expected, wanted, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_WORKGROUP);
  return expected;
}
#endif

GRANUM_FUNCTION u32 granum_shuffle(u32 value, u32 lane, u32 width = GRANUM_LANES) { return __shfl(value, lane % width, width); }

// The lanes of a wavefront run in lockstep, so this only has to keep their memory accesses in
// order.
GRANUM_FUNCTION void granum_sync_lanes(u32 width) {
  __threadfence_block();
  __builtin_amdgcn_wave_barrier();
  __threadfence_block();
}

// AMD GPUs have no explicit read-only load. `__restrict__` lets the compiler choose scalar loads.
template <class T> GRANUM_FUNCTION T granum_load_constant(const T* place) { return *place; }

// The relaxed load and store have system scope, because the host polls some of the stored values.
template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* place) {
  return __hip_atomic_load(place, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}
template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* place, T value) {
  __hip_atomic_store(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

// AMD's gamma function returns +0 for any result that underflows. The true value is negative where
// the floor of `x` is odd, so the result must be -0 there.
template <class T> GRANUM_FUNCTION T granum_signed_gamma(T x, T value) {
  return value == 0 && floor(x) != 2 * floor(x / 2) ? (T)-0.0 : value;
}
#define tgamma(x) granum_signed_gamma<f64>(x, tgamma(x))
#define tgammaf(x) granum_signed_gamma<f32>(x, tgammaf(x))
