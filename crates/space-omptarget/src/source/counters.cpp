// The test kernel of `omptarget_tests.rs`. Every item increments six counters, each with a
// different atomic operation or type.

struct Counters {
  u64 added64, exchanged64;
  f64 real64;
  u32 added32, exchanged32;
  f32 real32;
};

template <class T> GRANUM_FUNCTION void count_by_exchange(T* place) {
  T expected = 0, found;
  while ((found = granum_compare_exchange(place, expected, expected + 1)) != expected) expected = found;
}

extern "C" void granum_kernel(const u64* parameter, int device, int groups, int) {
  const u64 address = groups != 0 ? parameter[0] : 0, items = groups != 0 ? parameter[1] : 0;
#pragma omp target teams distribute parallel for device(device)
  for (u64 n = 0; n < items; ++n) {
    Counters* counters = (Counters*)address;
    granum_fetch_add(&counters->added64, 1ull);
    granum_fetch_add(&counters->added32, 1u);
    granum_fetch_add(&counters->real64, 1.0);
    granum_fetch_add(&counters->real32, 1.0f);
    count_by_exchange(&counters->exchanged64);
    count_by_exchange(&counters->exchanged32);
  }
}
