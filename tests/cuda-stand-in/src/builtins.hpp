// CPU versions of the built-ins that NVRTC declares implicitly. Only one thread of the grid runs at
// a time, so the atomic operations and the memory fences need no synchronisation.

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __constant__ __attribute__((visibility("default")))
#define __shared__ static

struct Index { unsigned x; };
#define threadIdx (Index{stand_in_place.thread})
#define blockIdx (Index{stand_in_place.group})
#define gridDim (Index{stand_in_place.groups})

static unsigned __shfl_sync(unsigned lanes, unsigned value, int lane, unsigned width) {
  const unsigned first = threadIdx.x % 32 / width * width;
  if (lanes != (unsigned)((1ull << width) - 1) << first) __builtin_trap();
  return stand_in_shuffle(value, first + lane % width);
}

static void __syncwarp(unsigned lanes) { stand_in_shuffle(0, __builtin_ctz(lanes)); }
static void __syncthreads() { stand_in_barrier(); }
static void __threadfence() {}
static void __threadfence_system() {}

template <class T> static T __ldg(const T* place) { return *place; }

template <class T> static T atomicAdd(T* place, T value) {
  const T before = *place;
  *place += value;
  return before;
}

template <class T> static T atomicCAS(T* place, T expected, T wanted) {
  const T before = *place;
  if (before == expected) *place = wanted;
  return before;
}

#define MATH(name) \
  template <class... A> static double name(A... a) { return __builtin_##name(a...); } \
  template <class... A> static float name##f(A... a) { return __builtin_##name##f(a...); }
MATH(fabs) MATH(floor) MATH(ceil) MATH(round) MATH(trunc) MATH(sqrt) MATH(cbrt) MATH(exp) MATH(exp2)
MATH(expm1) MATH(log) MATH(log1p) MATH(log2) MATH(log10) MATH(sin) MATH(cos) MATH(tan) MATH(asin)
MATH(acos) MATH(atan) MATH(sinh) MATH(cosh) MATH(tanh) MATH(fmin) MATH(fmax) MATH(copysign)
MATH(atan2) MATH(hypot) MATH(pow) MATH(fma) MATH(fmod) MATH(erf) MATH(erfc) MATH(tgamma) MATH(lgamma)

