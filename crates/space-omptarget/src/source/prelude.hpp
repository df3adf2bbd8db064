#define GRANUM_FUNCTION static inline __attribute__((always_inline))
#define GRANUM_OUTLINED static __attribute__((noinline))

extern "C" int omp_get_thread_num(), omp_get_num_threads(), omp_get_team_num(), omp_get_num_teams();

// Math functions with exactly specified results (GRANUM_EXACT) are compiler builtins on every
// device. The others (GRANUM_LIBRARY) come from NVIDIA's libdevice on a GPU, and are builtins on a
// CPU.
#define GRANUM_MATH(name, from, parameters, arguments)                               \
  GRANUM_FUNCTION f64 name parameters(f64) { return from##name arguments; }          \
  GRANUM_FUNCTION f32 name##f parameters(f32) { return from##name##f arguments; }
#define GRANUM_ONE(T) (T x)
#define GRANUM_TWO(T) (T x, T y)
#define GRANUM_THREE(T) (T x, T y, T z)
#define GRANUM_EXACT(name, parameters, arguments) GRANUM_MATH(name, __builtin_, parameters, arguments)
#ifdef __NVPTX__
#define GRANUM_LIBRARY(name, parameters, arguments) \
  extern "C" f64 __nv_##name parameters(f64);       \
  extern "C" f32 __nv_##name##f parameters(f32);    \
  GRANUM_MATH(name, __nv_, parameters, arguments)
#else
#define GRANUM_LIBRARY GRANUM_EXACT
#endif

GRANUM_EXACT(fabs, GRANUM_ONE, (x))
GRANUM_EXACT(floor, GRANUM_ONE, (x))
GRANUM_EXACT(ceil, GRANUM_ONE, (x))
GRANUM_EXACT(trunc, GRANUM_ONE, (x))
GRANUM_EXACT(sqrt, GRANUM_ONE, (x))
GRANUM_EXACT(fmin, GRANUM_TWO, (x, y))
GRANUM_EXACT(fmax, GRANUM_TWO, (x, y))
GRANUM_EXACT(copysign, GRANUM_TWO, (x, y))
GRANUM_EXACT(fma, GRANUM_THREE, (x, y, z))
GRANUM_LIBRARY(round, GRANUM_ONE, (x))
GRANUM_LIBRARY(cbrt, GRANUM_ONE, (x))
GRANUM_LIBRARY(exp, GRANUM_ONE, (x))
GRANUM_LIBRARY(exp2, GRANUM_ONE, (x))
GRANUM_LIBRARY(expm1, GRANUM_ONE, (x))
GRANUM_LIBRARY(log, GRANUM_ONE, (x))
GRANUM_LIBRARY(log1p, GRANUM_ONE, (x))
GRANUM_LIBRARY(log2, GRANUM_ONE, (x))
GRANUM_LIBRARY(log10, GRANUM_ONE, (x))
GRANUM_LIBRARY(sin, GRANUM_ONE, (x))
GRANUM_LIBRARY(cos, GRANUM_ONE, (x))
GRANUM_LIBRARY(tan, GRANUM_ONE, (x))
GRANUM_LIBRARY(asin, GRANUM_ONE, (x))
GRANUM_LIBRARY(acos, GRANUM_ONE, (x))
GRANUM_LIBRARY(atan, GRANUM_ONE, (x))
GRANUM_LIBRARY(sinh, GRANUM_ONE, (x))
GRANUM_LIBRARY(cosh, GRANUM_ONE, (x))
GRANUM_LIBRARY(tanh, GRANUM_ONE, (x))
GRANUM_LIBRARY(erf, GRANUM_ONE, (x))
GRANUM_LIBRARY(erfc, GRANUM_ONE, (x))
GRANUM_LIBRARY(tgamma, GRANUM_ONE, (x))
GRANUM_LIBRARY(lgamma, GRANUM_ONE, (x))
GRANUM_LIBRARY(atan2, GRANUM_TWO, (x, y))
GRANUM_LIBRARY(hypot, GRANUM_TWO, (x, y))
GRANUM_LIBRARY(pow, GRANUM_TWO, (x, y))
GRANUM_LIBRARY(fmod, GRANUM_TWO, (x, y))

template <class T> GRANUM_FUNCTION T granum_load_constant(const T* place) { return *place; }

template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* place) {
  T value;
  __atomic_load(place, &value, __ATOMIC_RELAXED);
  return value;
}

template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* place, T value) { __atomic_store(place, &value, __ATOMIC_RELAXED); }
template <class T> GRANUM_FUNCTION T granum_fetch_add(T* place, T value) { return __atomic_fetch_add(place, value, __ATOMIC_RELAXED); }

template <class T> GRANUM_FUNCTION T granum_compare_exchange(T* place, T expected, T wanted) {
  __atomic_compare_exchange_n(place, &expected, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

// No fence is needed, because the host reads nothing until the region has finished.
GRANUM_FUNCTION void granum_system_fence() {}

GRANUM_FUNCTION void granum_device_fence() {
#pragma omp flush
}
