// A test kernel in which every item increments one counter with each of the prelude's atomic
// operations.

typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#include "prelude.hpp"

struct Parameter { u64* counters; };

template <class T> GRANUM_FUNCTION void add_by_exchange(T* place, T step) {
  for (T expected = 0, old; (old = granum_compare_exchange(place, expected, expected + step)) != expected;) expected = old;
}

GRANUM_KERNEL granum_kernel(const Parameter parameter) {
  u64* const counters = parameter.counters;
  granum_fetch_add((u32*)&counters[0], 1u);
  granum_fetch_add(&counters[1], 1ull << 32);
  granum_fetch_add((f32*)&counters[2], 1.0f);
  granum_fetch_add((f64*)&counters[3], 1.0);
  add_by_exchange((u32*)&counters[4], 1u);
  add_by_exchange(&counters[5], 1ull << 32);
}
