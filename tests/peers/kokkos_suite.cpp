// The rows of `granum bench`, written as a Kokkos user would write them. Prints one line
// "name<TAB>median microseconds" for each row. The argument "small" reduces the sizes to suit a
// CPU.
#include <Kokkos_Core.hpp>
#include <Kokkos_Sort.hpp>
#include <algorithm>
#include <vector>

#include "timing.hpp"

using Vec = Kokkos::View<double*>;
using Team = Kokkos::TeamPolicy<>;
constexpr bool on_gpu = !Kokkos::SpaceAccessibility<Kokkos::DefaultExecutionSpace, Kokkos::HostSpace>::accessible;

KOKKOS_INLINE_FUNCTION uint64_t mix(uint64_t z) {
  z += 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}
void randomize(double* p, int64_t n, uint64_t seed) {
  Kokkos::parallel_for(n, KOKKOS_LAMBDA(int64_t i) { p[i] = (mix(i + seed * n) >> 11) * 0x1p-53; });
}

void streams(int64_t n) {
  Vec a("a", n), b("b", n), c("c", n);
  randomize(b.data(), n, 1), randomize(c.data(), n, 2);
  row("triad", median_us(15, 3, [&] { Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { a(i) = b(i) + 0.4 * c(i); }); }));
  double sum;
  row("dot", median_us(15, 3, [&] { Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, double& s) { s += b(i) * c(i); }, sum); }));
  Kokkos::View<int64_t*> in("in", n), out("out", n);
  Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { in(i) = mix(i) & 255; });
  row("scan", median_us(11, 1, [&] {
    Kokkos::parallel_scan(n, KOKKOS_LAMBDA(int i, int64_t& s, bool last) { if (last) out(i) = s; s += in(i); });
  }));
  Kokkos::View<unsigned*> bins("bins", 256);
  row("histogram", median_us(5, 1, [&] { Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { Kokkos::atomic_add(&bins(in(i)), 1u); }); }));
  Kokkos::View<unsigned*> keys("keys", n / 2);
  auto refill = [&] { Kokkos::parallel_for(n / 2, KOKKOS_LAMBDA(int i) { keys(i) = mix(i); }); };
  row("sort", median_us(3, 1, [&] { refill(); Kokkos::sort(keys); }) - median_us(3, 1, refill));
  auto host = Kokkos::create_mirror(b);
  row("upload", median_us(5, 1, [&] { Kokkos::deep_copy(a, host); }));
  row("download", median_us(5, 1, [&] { Kokkos::deep_copy(host, b); }));
}

void grids(int n, int m) {
  Kokkos::View<double***> u("u", n, n, n), v("v", n, n, n);
  randomize(u.data(), u.size(), 3);
  using Box = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
  auto body = KOKKOS_LAMBDA(int i, int j, int k) {
    v(i, j, k) = 0.4 * u(i, j, k) + 0.1 * (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1));
  };
  row("stencil", median_us(9, 1, [&] { Kokkos::parallel_for(Box({1, 1, 1}, {n - 1, n - 1, n - 1}), body); }));
  if (on_gpu) {
    double best = 1e30;
    for (auto t : std::vector<std::array<int, 3>>{{32, 4, 1}, {32, 4, 2}, {64, 2, 2}, {64, 4, 1}, {128, 2, 1}, {256, 1, 1}})
      best = std::min(best, median_us(5, 1, [&] { Kokkos::parallel_for(Box({1, 1, 1}, {n - 1, n - 1, n - 1}, {t[0], t[1], t[2]}), body); }));
    row("stencil_best_tile", best);
  }
  Kokkos::View<double**, Kokkos::LayoutLeft> left("left", m, m);
  Kokkos::View<double**, Kokkos::LayoutRight> right("right", m, m);
  randomize(right.data(), right.size(), 4);
  row("relayout", median_us(7, 1, [&] { Kokkos::deep_copy(left, right); }));
}

void solver(int g, const std::string& size) {
  const int n = g * g * g;
  std::vector<int> starts{0}, columns;
  std::vector<double> values;
  for (int r = 0; r < n; ++r) {
    for (int d = 0; d < 27; ++d) {
      int x = r % g + d % 3 - 1, y = r / g % g + d / 3 % 3 - 1, z = r / g / g + d / 9 - 1;
      if (std::min({x, y, z}) < 0 || std::max({x, y, z}) >= g) continue;
      columns.push_back(x + g * (y + g * z)), values.push_back(d == 13 ? 26.0 : -1.0);
    }
    starts.push_back(columns.size());
  }
  Kokkos::View<int*> start("start", n + 1), col("col", columns.size());
  Vec val("val", values.size()), x("x", n), r("r", n), p("p", n), q("q", n);
  Kokkos::deep_copy(start, Kokkos::View<int*, Kokkos::HostSpace>(starts.data(), starts.size()));
  Kokkos::deep_copy(col, Kokkos::View<int*, Kokkos::HostSpace>(columns.data(), columns.size()));
  Kokkos::deep_copy(val, Kokkos::View<double*, Kokkos::HostSpace>(values.data(), values.size()));
  const int team = on_gpu ? 32 : 1, lanes = on_gpu ? 8 : 1, rows = on_gpu ? 32 : 512;
  auto spmv = [&] {
    Kokkos::parallel_for(Team((n + rows - 1) / rows, team, lanes), KOKKOS_LAMBDA(const Team::member_type& t) {
      const int first = t.league_rank() * rows;
      Kokkos::parallel_for(Kokkos::TeamThreadRange(t, first, first + rows < n ? first + rows : n), [&](int i) {
        double s;
        Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(t, start(i), start(i + 1)), [&](int k, double& a) { a += val(k) * p(col(k)); }, s);
        Kokkos::single(Kokkos::PerThread(t), [&] { q(i) = s; });
      });
    });
  };
  randomize(p.data(), n, 5);
  row("spmv_" + size, median_us(11, 5, spmv));
  const int iterations = 50;
  row("cg_" + size, median_us(5, 1, [&] {
    randomize(r.data(), n, 6), randomize(p.data(), n, 6);
    double rr;
    Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, double& s) { x(i) = 0; s += r(i) * r(i); }, rr);
    for (int it = 0; it < iterations; ++it) {
      spmv();
      double pq, next;
      Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, double& s) { s += p(i) * q(i); }, pq);
      const double alpha = rr / pq;
      Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, double& s) { x(i) += alpha * p(i); r(i) -= alpha * q(i); s += r(i) * r(i); }, next);
      const double beta = next / rr;
      rr = next;
      Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { p(i) = r(i) + beta * p(i); });
    }
  }) / iterations);
}

void latencies() {
  Vec a("a", 1024);
  auto launch = [&] { Kokkos::parallel_for(1024, KOKKOS_LAMBDA(int i) { a(i) += 1; }); };
  row("launch", median_us(15, 500, launch));
  Kokkos::DefaultExecutionSpace exec;
  row("launch_fence", median_us(15, 500, [&] { launch(); exec.fence(); }));
  double sum;
  row("reduce_small", median_us(15, 500, [&] { Kokkos::parallel_reduce(1024, KOKKOS_LAMBDA(int i, double& s) { s += a(i); }, sum); }));
  row("alloc_8k", median_us(11, 50, [&] { Vec t("t", 1 << 10); }));
  row("alloc_8m", median_us(11, 50, [&] { Vec t("t", 1 << 20); }));
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  const bool small = argc > 1 && std::string(argv[1]) == "small";
  // If the last argument is `solver`, only the rows for the sparse matrix-vector product and
  // conjugate gradients run.
  const bool all = std::string(argv[argc - 1]) != "solver";
  if (all) streams(small ? 1 << 25 : 1 << 27);
  if (all) grids(small ? 256 : 512, small ? 4096 : 8192);
  solver(small ? 64 : 128, "large");
  solver(small ? 16 : 32, "small");
  if (all) latencies();
}
