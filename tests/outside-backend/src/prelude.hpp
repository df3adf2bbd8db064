#define GRANUM_FUNCTION static inline __attribute__((always_inline))
#define GRANUM_OUTLINED static __attribute__((noinline))

// A group is one thread.
#define GRANUM_THREAD 0u
GRANUM_FUNCTION void granum_barrier() {}

GRANUM_FUNCTION void granum_device_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
// No fence is needed, because the host reads nothing until the kernel has finished.
GRANUM_FUNCTION void granum_system_fence() {}

template <class T> GRANUM_FUNCTION T granum_load_constant(const T* place) { return *place; }

template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* place) {
  T value;
  __atomic_load(place, &value, __ATOMIC_RELAXED);
  return value;
}

template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* place, T value) { __atomic_store(place, &value, __ATOMIC_RELAXED); }

template <class T> GRANUM_FUNCTION T granum_compare_exchange(T* place, T expected, T wanted) {
  __atomic_compare_exchange_n(place, &expected, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

// GCC's atomic addition supports only integers, so floats use a compare-and-swap loop.
GRANUM_FUNCTION u32 granum_fetch_add(u32* place, u32 value) { return __atomic_fetch_add(place, value, __ATOMIC_RELAXED); }
GRANUM_FUNCTION u64 granum_fetch_add(u64* place, u64 value) { return __atomic_fetch_add(place, value, __ATOMIC_RELAXED); }
template <class T> GRANUM_FUNCTION T granum_fetch_add(T* place, T value) {
  for (T old = granum_load_relaxed(place);;) {
    T sum = old + value;
    if (__atomic_compare_exchange(place, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return old;
  }
}

// The compiler recognises C's math functions by name, so declaring them is enough. Including their
// header would slow every compilation.
#define VAULT_ONE(name) extern "C" f64 name(f64); extern "C" f32 name##f(f32);
#define VAULT_TWO(name) extern "C" f64 name(f64, f64); extern "C" f32 name##f(f32, f32);
VAULT_ONE(fabs) VAULT_ONE(floor) VAULT_ONE(ceil) VAULT_ONE(round) VAULT_ONE(trunc) VAULT_ONE(sqrt) VAULT_ONE(cbrt)
VAULT_ONE(exp) VAULT_ONE(exp2) VAULT_ONE(expm1) VAULT_ONE(log) VAULT_ONE(log2) VAULT_ONE(log10) VAULT_ONE(log1p)
VAULT_ONE(sin) VAULT_ONE(cos) VAULT_ONE(tan) VAULT_ONE(asin) VAULT_ONE(acos) VAULT_ONE(atan)
VAULT_ONE(sinh) VAULT_ONE(cosh) VAULT_ONE(tanh) VAULT_ONE(erf) VAULT_ONE(erfc) VAULT_ONE(tgamma) VAULT_ONE(lgamma)
VAULT_TWO(fmin) VAULT_TWO(fmax) VAULT_TWO(fmod) VAULT_TWO(copysign) VAULT_TWO(atan2) VAULT_TWO(hypot) VAULT_TWO(pow)
extern "C" f64 fma(f64, f64, f64);
extern "C" f32 fmaf(f32, f32, f32);
