// The timing that the Kokkos programs share. It times a row in the same way as `granum bench`.
#pragma once
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

template <class F> double median_us(int samples, int batch, F&& f) {
  std::vector<double> t;
  for (int s = -2; s < samples; ++s) {
    Kokkos::fence();
    auto start = std::chrono::steady_clock::now();
    for (int b = 0; b < batch; ++b) f();
    Kokkos::fence();
    std::chrono::duration<double, std::micro> d = std::chrono::steady_clock::now() - start;
    if (s >= 0) t.push_back(d.count() / batch);
  }
  std::sort(t.begin(), t.end());
  return t[t.size() / 2];
}
inline void row(const std::string& name, double us) { std::printf("%s\t%.2f\n", name.c_str(), us); std::fflush(stdout); }
