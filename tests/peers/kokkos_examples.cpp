// The Kokkos counterparts of the examples lennard_jones and tiled_matmul, on the inputs of
// tests/measure/src/applications.rs.
#include "timing.hpp"

constexpr int SIDE = 100, TILE = 32;

struct Totals {
  double energy = 0, virial[6] = {};
  KOKKOS_INLINE_FUNCTION Totals& operator+=(const Totals& other) {
    energy += other.energy;
    for (int c = 0; c < 6; ++c) virial[c] += other.virial[c];
    return *this;
  }
};

template <> struct Kokkos::reduction_identity<Totals> {
  KOKKOS_INLINE_FUNCTION static Totals sum() { return {}; }
};

void lennard_jones() {
  const int n = SIDE * SIDE * SIDE;
  Kokkos::View<double* [3], Kokkos::LayoutRight> positions("positions", n), forces("forces", n);
  Kokkos::View<unsigned*> types("types", n), counts("counts", n);
  Kokkos::View<unsigned**> neighbours("neighbours", n, 40);
  Kokkos::View<double**> repulsion("repulsion", 2, 2), attraction("attraction", 2, 2);
  Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) {
    const int x = i % SIDE, y = i / SIDE % SIDE, z = i / SIDE / SIDE;
    const double wobble = 0.05 * Kokkos::sin(double(i));
    positions(i, 0) = 1.1 * x + wobble, positions(i, 1) = 1.1 * y - wobble, positions(i, 2) = 1.1 * z + wobble;
    types(i) = i % 2;
    for (int d = 0; d < 62; ++d) {
      const int a = d % 5 - 2, b = d / 5 % 5 - 2, c = d / 25 - 2;
      if (a * a + b * b + c * c <= 6 && Kokkos::min({x + a, y + b, z + c}) >= 0 && Kokkos::max(x + a, y + b) < SIDE)
        neighbours(i, counts(i)++) = i + a + SIDE * (b + SIDE * c);
    }
    if (i < 4) repulsion(i / 2, i % 2) = attraction(i / 2, i % 2) = 4 - i / 2 - i % 2;
  });
  const double cutoff_squared = 6.25;
  auto atom = KOKKOS_LAMBDA(int i, Totals& totals) {
    const double here[3] = {positions(i, 0), positions(i, 1), positions(i, 2)};
    const unsigned type = types(i), count = counts(i);
    double force[3] = {};
    for (unsigned k = 0; k < count; ++k) {
      const unsigned j = neighbours(i, k);
      const double x = here[0] - positions(j, 0), y = here[1] - positions(j, 1), z = here[2] - positions(j, 2);
      const double squared = x * x + y * y + z * z;
      if (squared >= cutoff_squared) continue;
      const double sixth = 1 / (squared * squared * squared);
      const double push = repulsion(type, types(j)) * sixth * sixth, pull = attraction(type, types(j)) * sixth;
      const double f = (12 * push - 6 * pull) / squared, along[3] = {f * x, f * y, f * z};
      for (int c = 0; c < 3; ++c) force[c] += along[c], Kokkos::atomic_add(&forces(j, c), -along[c]);
      totals += Totals{push - pull, {x * x * f, y * y * f, z * z * f, x * y * f, x * z * f, y * z * f}};
    }
    for (int c = 0; c < 3; ++c) Kokkos::atomic_add(&forces(i, c), force[c]);
  };
  Totals totals;
  row("lennard_jones", median_us(11, 1, [&] { Kokkos::parallel_reduce(n, atom, Kokkos::Sum<Totals>(totals)); }));
  std::printf("lennard_jones_sum\t%.4e\n", totals.energy);
}

void tiled_matmul(int n) {
  using Policy = Kokkos::TeamPolicy<>;
  using Tile = Kokkos::View<double[TILE][TILE], Kokkos::LayoutRight, Policy::execution_space::scratch_memory_space, Kokkos::MemoryUnmanaged>;
  Kokkos::View<double**, Kokkos::LayoutRight> a("a", n, n), b("b", n, n), c("c", n, n);
  Kokkos::parallel_for(n * n, KOKKOS_LAMBDA(int at) { a(at / n, at % n) = b(at / n, at % n) = Kokkos::sin(double(at)); });
  const int across = (n + TILE - 1) / TILE;
  auto product = KOKKOS_LAMBDA(const Policy::member_type& team) {
    const Tile left(team.team_scratch(0)), right(team.team_scratch(0)), sums(team.team_scratch(0));
    const int top = team.league_rank() / across * TILE, side = team.league_rank() % across * TILE;
    const auto tile = Kokkos::TeamThreadRange(team, TILE * TILE);
    Kokkos::parallel_for(tile, [&](int at) { sums(at / TILE, at % TILE) = 0; });
    for (int start = 0; start < n; start += TILE) {
      Kokkos::parallel_for(tile, [&](int at) {
        const int i = at / TILE, j = at % TILE;
        left(i, j) = top + i < n && start + j < n ? a(top + i, start + j) : 0;
        right(i, j) = start + i < n && side + j < n ? b(start + i, side + j) : 0;
      });
      team.team_barrier();
      Kokkos::parallel_for(tile, [&](int at) {
        const int i = at / TILE, j = at % TILE;
        double sum = 0;
        for (int k = 0; k < TILE; ++k) sum += left(i, k) * right(k, j);
        sums(i, j) += sum;
      });
      team.team_barrier();
    }
    Kokkos::parallel_for(tile, [&](int at) {
      const int i = at / TILE, j = at % TILE;
      if (top + i < n && side + j < n) c(top + i, side + j) = sums(i, j);
    });
  };
  const auto policy = Policy(across * across, Kokkos::AUTO).set_scratch_size(0, Kokkos::PerTeam(3 * Tile::shmem_size()));
  row("tiled_matmul", median_us(11, 1, [&] { Kokkos::parallel_for(policy, product); }));
  double squares;
  Kokkos::parallel_reduce(n * n, KOKKOS_LAMBDA(int at, double& sum) { sum += c(at / n, at % n) * c(at / n, at % n); }, squares);
  std::printf("tiled_matmul_sum\t%.4e\n", squares);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  lennard_jones();
  tiled_matmul(2048);
}
