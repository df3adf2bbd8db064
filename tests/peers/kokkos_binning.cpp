// Times Kokkos::BinSort on the inputs of tests/measure/src/binning.rs. Each problem prints three
// rows. The row without a suffix computes the permutation and applies it to a copy of the points.
// `_permutation` only computes the permutation, and `_sum` is a checksum that must equal Granum's.
#include <Kokkos_Core.hpp>
#include <Kokkos_Sort.hpp>
#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>

#include "timing.hpp"

using Line = Kokkos::View<double*>;
using Cloud = Kokkos::View<double* [3]>;
template <class Points> constexpr int AXES = std::is_same_v<Points, Line> ? 1 : 3;

// Coordinates are multiples of 1 / STEPS, so that Granum's version computes identical ones.
constexpr uint64_t STEPS = 1 << 20;

KOKKOS_INLINE_FUNCTION double& coordinate(const Line& points, int i, int) { return points(i); }
KOKKOS_INLINE_FUNCTION double& coordinate(const Cloud& points, int i, int axis) { return points(i, axis); }

// Hashes `bits` with SplitMix64.
KOKKOS_INLINE_FUNCTION uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15ull;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
  return bits ^ (bits >> 31);
}

// Generates points that are either random or nearly sorted. Nearly sorted points start in the order
// of their cells, and then move by up to a tenth of a cell along each axis of a periodic domain.
template <class Points> void generate(Points points, uint64_t side, bool is_random) {
  const int n = points.extent_int(0);
  const int axes = AXES<Points>;
  const uint64_t cells = axes == 1 ? side : side * side * side;
  Kokkos::parallel_for("generate", n, KOKKOS_LAMBDA(int i) {
    uint64_t cell = is_random ? mix(i) % cells : uint64_t(i) * cells / n;
    for (int axis = axes - 1; axis >= 0; --axis) {
      const uint64_t bits = mix((uint64_t(axis + 1) << 40) + i);
      const uint64_t start = cell % side * STEPS + bits % STEPS;
      const uint64_t moved = start + (bits >> 32) % (STEPS / 5) + side * STEPS - STEPS / 10;
      coordinate(points, i, axis) = double(moved % (side * STEPS)) / double(STEPS);
      cell /= side;
    }
  });
}

// The checksum depends on the set of points and on the cell at each position, but not on the order
// of the points within a cell.
template <class Points> uint64_t checksum(Points points, uint64_t side) {
  const int axes = AXES<Points>;
  uint64_t total = 0;
  Kokkos::parallel_reduce("checksum", points.extent_int(0), KOKKOS_LAMBDA(int i, uint64_t& sum) {
    uint64_t cell = 0;
    uint64_t hash = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const uint64_t steps = uint64_t(coordinate(points, i, axis) * double(STEPS));
      cell = cell * side + steps / STEPS;
      hash = mix(hash ^ steps);
    }
    sum += (mix((cell << 32) + i) >> 40) + (hash >> 40);
  }, total);
  return total;
}

// Times the binning of `n` points in a grid that has `side` cells of unit length along each axis.
template <class Points, class Grid> void measure(const std::string& shape, int n, int side, bool is_random, Grid grid) {
  const std::string name = "binning/" + shape + (is_random ? "/random" : "/nearly_sorted");
  const Kokkos::DefaultExecutionSpace exec{};
  const Points points("points", n);
  const Points values("values", n);
  generate(points, side, is_random);

  // The sorter is created once, and is given an execution space instance so that it does not fence.
  Kokkos::BinSort<Points, Grid> sorter(exec, points, grid);
  const auto bin = [&] {
    // `create_permute_vector` adds to the counts from its previous call, so they must be reset.
    Kokkos::deep_copy(exec, sorter.bin_count_atomic, 0);
    sorter.create_permute_vector(exec);
  };
  const auto sort = [&] {
    bin();
    sorter.sort(exec, values);
  };
  row(name, median_us(11, 3, sort));
  row(name + "_permutation", median_us(11, 3, bin));
  Kokkos::deep_copy(values, points);
  sort();
  std::printf("%s_sum\t%llu\n", name.c_str(), static_cast<unsigned long long>(checksum(values, side)));
}

void line(const std::string& shape, int n, int side, bool is_random) {
  measure<Line>(shape, n, side, is_random, Kokkos::BinOp1D<Line>(side, 0.0, double(side)));
}

void cloud(const std::string& shape, int n, int side, bool is_random) {
  int cells[3] = {side, side, side};
  double low[3] = {0.0, 0.0, 0.0};
  double high[3] = {double(side), double(side), double(side)};
  measure<Cloud>(shape, n, side, is_random, Kokkos::BinOp3D<Cloud>(cells, low, high));
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  for (const bool is_random : {true, false}) {
    line("1d/few", 1 << 24, 1 << 20, is_random);
    line("1d/many", 1 << 24, 1 << 10, is_random);
    cloud("3d/few", 1 << 24, 100, is_random);
    cloud("3d/many", 1 << 24, 20, is_random);
    cloud("3d/small", 1 << 20, 40, is_random);
  }
}
