// The Kokkos counterpart of tests/applications: seventeen untuned kernels from scientific
// applications.
// Usage: kokkos_applications [small] [ROW]. Prints "row<TAB>median microseconds<TAB>checksum".
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "timing.hpp"

using Kokkos::parallel_for;
using Kokkos::parallel_reduce;
using Kokkos::View;
using Range = Kokkos::RangePolicy<>;
using Box2 = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
using Box3 = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
using Teams = Kokkos::TeamPolicy<>;
using Member = Teams::member_type;
using RowMajor = View<double**, Kokkos::LayoutRight>;
struct Row { double us, checksum; };

// ---- Timing, inputs and checksums. The inputs depend only on logical indices, so they are the
// same for every layout.

template <class F> double median_us(int batch, F&& f) { return median_us(9, batch, f); }

KOKKOS_INLINE_FUNCTION uint64_t hash(uint64_t i, uint64_t seed) {
  uint64_t z = i + (seed << 40) + 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}

KOKKOS_INLINE_FUNCTION double uniform(uint64_t i, uint64_t seed, double lo, double hi) {
  return lo + (hi - lo) * (double(hash(i, seed) >> 11) / 9007199254740992.0);
}

KOKKOS_INLINE_FUNCTION double weigh(int i, double x) { return (1 + i % 13) * Kokkos::fabs(x); }

template <class T> View<T*> random1(int n, int seed, double lo, double hi) {
  View<T*> a("random1", n);
  parallel_for("random1", n, KOKKOS_LAMBDA(int i) { a(i) = T(uniform(i, seed, lo, hi)); });
  return a;
}

template <class A> A fill2(A a, int seed, double lo, double hi) {
  const int n = a.extent(0), m = a.extent(1);
  parallel_for("fill2", Box2({0, 0}, {n, m}), KOKKOS_LAMBDA(int i, int j) { a(i, j) = uniform(i * m + j, seed, lo, hi); });
  return a;
}

View<double**> random2(int n, int m, int seed, double lo, double hi) {
  return fill2(View<double**>("random2", n, m), seed, lo, hi);
}

template <class T> View<T***> random3(int n, int m, int l, int seed, double lo, double hi) {
  View<T***> a("random3", n, m, l);
  parallel_for("random3", Box3({0, 0, 0}, {n, m, l}), KOKKOS_LAMBDA(int i, int j, int k) {
    a(i, j, k) = T(uniform((i * m + j) * l + k, seed, lo, hi));
  });
  return a;
}

template <class A> double check1(A a) {
  double sum = 0;
  parallel_reduce("check1", a.extent(0), KOKKOS_LAMBDA(int i, double& s) { s += weigh(i, a(i)); }, sum);
  return sum;
}

template <class A> double check2(A a) {
  const int n = a.extent(0), m = a.extent(1);
  double sum = 0;
  parallel_reduce("check2", Box2({0, 0}, {n, m}), KOKKOS_LAMBDA(int i, int j, double& s) { s += weigh(i * m + j, a(i, j)); }, sum);
  return sum;
}

template <class A> double check3(A a) {
  const int n = a.extent(0), m = a.extent(1), l = a.extent(2);
  double sum = 0;
  parallel_reduce("check3", Box3({0, 0, 0}, {n, m, l}), KOKKOS_LAMBDA(int i, int j, int k, double& s) {
    s += weigh((i * m + j) * l + k, a(i, j, k));
  }, sum);
  return sum;
}

// ---- 1. Device code cannot index a namespace-scope array, so the tables are declared in the kernels.

constexpr double W0 = 1.0 / 3.0, W1 = 1.0 / 18.0, W2 = 1.0 / 36.0;
#define D3Q19_WEIGHTS {W0, W1, W1, W1, W1, W1, W1, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2}

KOKKOS_INLINE_FUNCTION int upwind(int i, int c, int n) {
  const int j = i - c;
  return j < 0 ? j + n : j >= n ? j - n : j;
}

Row lbm_d3q19(bool small) {
  const int n = small ? 44 : 200;
  const double omega = 1.2;
  View<double****> src("src", n, n, n, 19), dst("dst", n, n, n, 19);
  const Box3 cells({0, 0, 0}, {n, n, n});
  parallel_for("lbm_init", cells, KOKKOS_LAMBDA(int x, int y, int z) {
    constexpr double W[19] = D3Q19_WEIGHTS;
    for (int q = 0; q < 19; ++q) src(x, y, z, q) = W[q] * uniform(((x * n + y) * n + z) * 19 + q, 1, 0.9, 1.1);
  });
  const double us = median_us(2, [&] {
    parallel_for("lbm", cells, KOKKOS_LAMBDA(int x, int y, int z) {
      constexpr int CX[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
      constexpr int CY[19] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
      constexpr int CZ[19] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};
      constexpr double W[19] = D3Q19_WEIGHTS;
      double f[19], rho = 0, ux = 0, uy = 0, uz = 0;
      for (int q = 0; q < 19; ++q) {
        f[q] = src(upwind(x, CX[q], n), upwind(y, CY[q], n), upwind(z, CZ[q], n), q);
        rho += f[q];
        ux += CX[q] * f[q];
        uy += CY[q] * f[q];
        uz += CZ[q] * f[q];
      }
      ux /= rho;
      uy /= rho;
      uz /= rho;
      const double usq = ux * ux + uy * uy + uz * uz;
      for (int q = 0; q < 19; ++q) {
        const double cu = CX[q] * ux + CY[q] * uy + CZ[q] * uz;
        const double feq = W[q] * rho * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * usq);
        dst(x, y, z, q) = f[q] + omega * (feq - f[q]);
      }
    });
    std::swap(src, dst);
  });
  double sum = 0;
  parallel_reduce("lbm_check", cells, KOKKOS_LAMBDA(int x, int y, int z, double& s) {
    constexpr double W[19] = D3Q19_WEIGHTS;
    for (int q = 0; q < 19; ++q) s += weigh(((x * n + y) * n + z) * 19 + q, src(x, y, z, q) - W[q]);
  }, sum);
  return {us, sum};
}

// ---- 2

Row fdtd_2d(bool small) {
  const int n = small ? 1200 : 6000;
  auto ex = random2(n, n, 1, -1, 1), ey = random2(n, n, 2, -1, 1), hz = random2(n, n, 3, -1, 1);
  const double us = median_us(2, [&] {
    parallel_for("ey", Box2({1, 0}, {n, n}), KOKKOS_LAMBDA(int i, int j) { ey(i, j) -= 0.5 * (hz(i, j) - hz(i - 1, j)); });
    parallel_for("ex", Box2({0, 1}, {n, n}), KOKKOS_LAMBDA(int i, int j) { ex(i, j) -= 0.5 * (hz(i, j) - hz(i, j - 1)); });
    parallel_for("hz", Box2({0, 0}, {n - 1, n - 1}), KOKKOS_LAMBDA(int i, int j) {
      hz(i, j) -= 0.7 * (ex(i, j + 1) - ex(i, j) + ey(i + 1, j) - ey(i, j));
    });
  });
  return {us, check2(hz)};
}

// ---- 3

Row stencil_25pt_f32(bool small) {
  const int n = small ? 108 : 456;
  auto cur = random3<float>(n, n, n, 1, -1, 1), old = random3<float>(n, n, n, 1, -1, 1);
  auto vel = random3<float>(n, n, n, 2, 0.05, 0.1);
  const Kokkos::Array<float, 5> c = {{-205.f / 72.f, 8.f / 5.f, -1.f / 5.f, 8.f / 315.f, -1.f / 560.f}};
  const double us = median_us(2, [&] {
    parallel_for("wave", Box3({4, 4, 4}, {n - 4, n - 4, n - 4}), KOKKOS_LAMBDA(int i, int j, int k) {
      float lap = 3.f * c[0] * cur(i, j, k);
      for (int r = 1; r <= 4; ++r)
        lap += c[r] * (cur(i + r, j, k) + cur(i - r, j, k) + cur(i, j + r, k) + cur(i, j - r, k) +
                       cur(i, j, k + r) + cur(i, j, k - r));
      old(i, j, k) = 2.f * cur(i, j, k) - old(i, j, k) + vel(i, j, k) * lap;
    });
    std::swap(cur, old);
  });
  return {us, check3(cur)};
}

// ---- 4 and 5

void hex_mesh(int n, View<int**> conn, View<double**> coords) {
  const int p = n + 1;
  parallel_for("conn", n * n * n, KOKKOS_LAMBDA(int e) {
    for (int a = 0; a < 8; ++a) {
      const int i = e % n + (a + 1) / 2 % 2, j = e / n % n + a / 2 % 2, k = e / n / n + a / 4;
      conn(e, a) = i + p * (j + p * k);
    }
  });
  parallel_for("coords", p * p * p, KOKKOS_LAMBDA(int v) {
    coords(v, 0) = v % p + uniform(v, 1, -0.15, 0.15);
    coords(v, 1) = v / p % p + uniform(v, 2, -0.15, 0.15);
    coords(v, 2) = v / p / p + uniform(v, 3, -0.15, 0.15);
  });
}

KOKKOS_INLINE_FUNCTION double invert3(const double (&m)[3][3], double (&inv)[3][3]) {
  const double c0 = m[1][1] * m[2][2] - m[1][2] * m[2][1];
  const double c1 = m[1][2] * m[2][0] - m[1][0] * m[2][2];
  const double c2 = m[1][0] * m[2][1] - m[1][1] * m[2][0];
  const double det = m[0][0] * c0 + m[0][1] * c1 + m[0][2] * c2;
  const double r = 1.0 / det;
  inv[0][0] = c0 * r;
  inv[0][1] = (m[0][2] * m[2][1] - m[0][1] * m[2][2]) * r;
  inv[0][2] = (m[0][1] * m[1][2] - m[0][2] * m[1][1]) * r;
  inv[1][0] = c1 * r;
  inv[1][1] = (m[0][0] * m[2][2] - m[0][2] * m[2][0]) * r;
  inv[1][2] = (m[0][2] * m[1][0] - m[0][0] * m[1][2]) * r;
  inv[2][0] = c2 * r;
  inv[2][1] = (m[0][1] * m[2][0] - m[0][0] * m[2][1]) * r;
  inv[2][2] = (m[0][0] * m[1][1] - m[0][1] * m[1][0]) * r;
  return det;
}

Row fem_hex_stiffness(bool small) {
  const int n = small ? 22 : 120, elements = n * n * n;
  View<int**> conn("conn", elements, 8);
  View<double**> coords("coords", (n + 1) * (n + 1) * (n + 1), 3);
  hex_mesh(n, conn, coords);
  View<double***> stiffness("stiffness", elements, 8, 8);
  const double us = median_us(2, [&] {
    parallel_for("stiffness", elements, KOKKOS_LAMBDA(int e) {
      constexpr double SX[8] = {-1, 1, 1, -1, -1, 1, 1, -1};
      constexpr double SY[8] = {-1, -1, 1, 1, -1, -1, 1, 1};
      constexpr double SZ[8] = {-1, -1, -1, -1, 1, 1, 1, 1};
      double x[8][3];
      for (int a = 0; a < 8; ++a) {
        const int node = conn(e, a);
        for (int d = 0; d < 3; ++d) x[a][d] = coords(node, d);
      }
      double ke[8][8] = {};
      for (int q = 0; q < 8; ++q) {
        const double g = 0.5773502691896258;
        const double xi = g * SX[q], eta = g * SY[q], zeta = g * SZ[q];
        double dn[8][3];
        for (int a = 0; a < 8; ++a) {
          dn[a][0] = 0.125 * SX[a] * (1.0 + SY[a] * eta) * (1.0 + SZ[a] * zeta);
          dn[a][1] = 0.125 * SY[a] * (1.0 + SX[a] * xi) * (1.0 + SZ[a] * zeta);
          dn[a][2] = 0.125 * SZ[a] * (1.0 + SX[a] * xi) * (1.0 + SY[a] * eta);
        }
        double jac[3][3] = {};
        for (int a = 0; a < 8; ++a)
          for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j) jac[i][j] += dn[a][i] * x[a][j];
        double inv[3][3];
        const double det = invert3(jac, inv);
        double grad[8][3];
        for (int a = 0; a < 8; ++a)
          for (int i = 0; i < 3; ++i) grad[a][i] = inv[i][0] * dn[a][0] + inv[i][1] * dn[a][1] + inv[i][2] * dn[a][2];
        for (int a = 0; a < 8; ++a)
          for (int b = 0; b < 8; ++b)
            ke[a][b] += det * (grad[a][0] * grad[b][0] + grad[a][1] * grad[b][1] + grad[a][2] * grad[b][2]);
      }
      for (int a = 0; a < 8; ++a)
        for (int b = 0; b < 8; ++b) stiffness(e, a, b) = ke[a][b];
    });
  });
  return {us, check3(stiffness)};
}

Row fem_scatter(bool small) {
  const int n = small ? 56 : 240, elements = n * n * n;
  View<int**> conn("conn", elements, 8);
  View<double**> coords("coords", (n + 1) * (n + 1) * (n + 1), 3);
  hex_mesh(n, conn, coords);
  const int nodes = coords.extent(0);
  auto u = random1<double>(nodes, 4, 0, 1), kappa = random1<double>(elements, 5, 0.5, 1.5);
  View<double*> residual("residual", nodes);
  const double us = median_us(2, [&] {
    Kokkos::deep_copy(Kokkos::DefaultExecutionSpace(), residual, 0.0);
    parallel_for("scatter", elements, KOKKOS_LAMBDA(int e) {
      int node[8];
      double ue[8], mean = 0;
      for (int a = 0; a < 8; ++a) {
        node[a] = conn(e, a);
        ue[a] = u(node[a]);
        mean += 0.125 * ue[a];
      }
      for (int a = 0; a < 8; ++a) Kokkos::atomic_add(&residual(node[a]), kappa(e) * (ue[a] - mean));
    });
  });
  return {us, check1(residual)};
}

// ---- 6

Row nbody_f32(bool small) {
  const int n = small ? 2500 : 40000;
  auto x = random1<float>(n, 1, -1, 1), y = random1<float>(n, 2, -1, 1), z = random1<float>(n, 3, -1, 1);
  auto mass = random1<float>(n, 4, 0.5, 1.5);
  View<float*> ax("ax", n), ay("ay", n), az("az", n);
  const double us = median_us(2, [&] {
    parallel_for("nbody", n, KOKKOS_LAMBDA(int i) {
      const float xi = x(i), yi = y(i), zi = z(i);
      float fx = 0, fy = 0, fz = 0;
      for (int j = 0; j < n; ++j) {
        const float dx = x(j) - xi, dy = y(j) - yi, dz = z(j) - zi;
        const float inv = Kokkos::rsqrt(dx * dx + dy * dy + dz * dz + 1e-3f);
        const float s = mass(j) * inv * inv * inv;
        fx += s * dx;
        fy += s * dy;
        fz += s * dz;
      }
      ax(i) = fx;
      ay(i) = fy;
      az(i) = fz;
    });
  });
  return {us, check1(ax) + check1(ay) + check1(az)};
}

// ---- 7

Row eos_branchy(bool small) {
  const int n = small ? 300000 : 30000000;
  auto vol = random1<double>(n, 1, 0.5, 1.5), delv = random1<double>(n, 2, -0.1, 0.1);
  auto e_old = random1<double>(n, 3, 0, 2), p_old = random1<double>(n, 4, 0, 1);
  auto ql = random1<double>(n, 5, 0, 0.1), qq = random1<double>(n, 6, 0, 0.1);
  View<double*> e_new("e", n), p_new("p", n), q_new("q", n), sound("sound", n);
  const double e_min = 0.01, p_cut = 0.02, v_max = 1.45, rho0 = 1.1;
  const double us = median_us(2, [&] {
    parallel_for("eos", n, KOKKOS_LAMBDA(int i) {
      const double v = vol(i), dv = delv(i);
      const double bvc = 2.0 / 3.0 / v;
      double e = Kokkos::fmax(e_old(i) - 0.5 * dv * p_old(i), e_min);
      double p = bvc * e;
      if (v < 0.8) {
        const double eta = Kokkos::cbrt(v / 0.8);
        p += 3.0 * (1.0 - eta) / (eta * eta) * Kokkos::exp(1.5 * (1.0 - eta));
      } else if (v > 1.2) {
        p *= Kokkos::exp(-5.0 * (v - 1.2) * (v - 1.2));
      }
      if (Kokkos::fabs(p) < p_cut || v >= v_max) p = 0;
      const double c2 = (2.0 / 3.0 * e + v * v * bvc * p) / rho0;
      const double c = c2 <= 1e-2 ? 0.1 : Kokkos::sqrt(c2);
      const double q = dv > 0 ? 0.0 : c * ql(i) + qq(i);
      e -= 0.5 * dv * (p + q);
      if (e < e_min) e = e_min;
      e_new(i) = e;
      p_new(i) = p;
      q_new(i) = q;
      sound(i) = c;
    });
  });
  return {us, check1(e_new) + check1(p_new) + check1(q_new) + check1(sound)};
}

// ---- 8

KOKKOS_INLINE_FUNCTION double lcg(uint64_t& state) {
  state = (state * 2806196910506780709ull + 1) & 0x7fffffffffffffffull;
  return double(state) / 9223372036854775808.0;
}

Row xs_lookup(bool small) {
  const int lookups = small ? 8000 : 1000000;
  int nuclides = 68, points = 11303, materials = 12;
  View<double**> energy("energy", nuclides, points);
  parallel_for("energy", Box2({0, 0}, {nuclides, points}), KOKKOS_LAMBDA(int k, int g) {
    energy(k, g) = (g + uniform(k * points + g, 1, -0.4, 0.4)) / (points - 1);
  });
  auto xs = random3<double>(nuclides, points, 5, 2, 0, 1);
  auto density = random2(materials, 16, 3, 0, 1);
  View<int*> count("count", materials);
  View<int**> member("member", materials, 16);
  parallel_for("materials", materials, KOKKOS_LAMBDA(int m) {
    count(m) = 4 + m;
    for (int j = 0; j < 16; ++j) member(m, j) = hash(m * 16 + j, 4) % nuclides;
  });
  double total = 0;
  const double us = median_us(2, [&] {
    parallel_reduce("lookup", lookups, KOKKOS_LAMBDA(int i, double& sum) {
      uint64_t state = hash(i, 5);
      const double e = lcg(state);
      const int m = Kokkos::min(int(lcg(state) * materials), materials - 1);
      double sigma[5] = {};
      for (int j = 0; j < count(m); ++j) {
        const int k = member(m, j);
        int lo = 0, hi = points - 1;
        while (hi - lo > 1) {
          const int mid = (lo + hi) / 2;
          if (energy(k, mid) > e) hi = mid; else lo = mid;
        }
        const double f = (e - energy(k, lo)) / (energy(k, hi) - energy(k, lo));
        for (int c = 0; c < 5; ++c) sigma[c] += density(m, j) * (xs(k, lo, c) + f * (xs(k, hi, c) - xs(k, lo, c)));
      }
      sum += sigma[0] + 2.0 * sigma[1] + 3.0 * sigma[2] + 4.0 * sigma[3] + 5.0 * sigma[4];
    }, total);
  });
  return {us, total};
}

// ---- 9

Row batched_tridiagonal(bool small) {
  int systems = small ? 5000 : 250000, n = 200;
  auto a = random2(systems, n, 1, -1, 0), b = random2(systems, n, 2, 2.5, 3.5);
  auto c = random2(systems, n, 3, -1, 0), d = random2(systems, n, 4, -1, 1);
  View<double**> work("work", systems, n), x("x", systems, n);
  const double us = median_us(2, [&] {
    parallel_for("thomas", systems, KOKKOS_LAMBDA(int s) {
      work(s, 0) = c(s, 0) / b(s, 0);
      x(s, 0) = d(s, 0) / b(s, 0);
      for (int k = 1; k < n; ++k) {
        const double r = 1.0 / (b(s, k) - a(s, k) * work(s, k - 1));
        work(s, k) = c(s, k) * r;
        x(s, k) = (d(s, k) - a(s, k) * x(s, k - 1)) * r;
      }
      for (int k = n - 2; k >= 0; --k) x(s, k) -= work(s, k) * x(s, k + 1);
    });
  });
  return {us, check2(x)};
}

// ---- 10. One team handles each row, so the matrix is row-major both here and in Granum's version,
// as the Kokkos tutorial recommends.

Row gemv_team(bool small) {
  const int n = small ? 2500 : 16000;
  auto a = fill2(RowMajor("a", n, n), 1, -1, 1);
  auto x = random1<double>(n, 2, -1, 1);
  View<double*> y("y", n);
  const double us = median_us(2, [&] {
    parallel_for("gemv", Teams(n, Kokkos::AUTO), KOKKOS_LAMBDA(const Member& team) {
      const int i = team.league_rank();
      double sum = 0;
      parallel_reduce(Kokkos::TeamThreadRange(team, n), [&](int j, double& s) { s += a(i, j) * x(j); }, sum);
      Kokkos::single(Kokkos::PerTeam(team), [&] { y(i) = sum; });
    });
  });
  return {us, check1(y)};
}

// ---- 11

Row naive_matmul(bool small) {
  const int n = small ? 250 : 1500;
  auto a = random2(n, n, 1, -1, 1), b = random2(n, n, 2, -1, 1);
  View<double**> c("c", n, n);
  const double us = median_us(2, [&] {
    parallel_for("matmul", Box2({0, 0}, {n, n}), KOKKOS_LAMBDA(int i, int j) {
      double sum = 0;
      for (int k = 0; k < n; ++k) sum += a(i, k) * b(k, j);
      c(i, j) = sum;
    });
  });
  return {us, check2(c)};
}

// ---- 12. The cell with the smallest stable time step is the cell with the largest CFL number.

Row reduce_3d_minloc(bool small) {
  const int n = small ? 110 : 300;
  auto rho = random3<double>(n, n, n, 1, 0.5, 1.5), p = random3<double>(n, n, n, 2, 0.5, 1.5);
  auto u = random3<double>(n, n, n, 3, -1, 1), v = random3<double>(n, n, n, 4, -1, 1), w = random3<double>(n, n, n, 5, -1, 1);
  using MinLoc = Kokkos::MinLoc<double, int>;
  const double h = 0.01;
  MinLoc::value_type least;
  const double us = median_us(2, [&] {
    parallel_reduce("cfl", Box3({0, 0, 0}, {n, n, n}), KOKKOS_LAMBDA(int i, int j, int k, MinLoc::value_type& best) {
      const double c = Kokkos::sqrt(1.4 * p(i, j, k) / rho(i, j, k));
      const double dt = h / (Kokkos::fabs(u(i, j, k)) + Kokkos::fabs(v(i, j, k)) + Kokkos::fabs(w(i, j, k)) + 3.0 * c);
      if (dt < best.val) {
        best.val = dt;
        best.loc = (i * n + j) * n + k;
      }
    }, MinLoc(least));
  });
  return {us, 1.0 / least.val + least.loc % 1009};
}

// ---- 13

struct Particle { double x, y, vx, vy, vz, w; };

KOKKOS_INLINE_FUNCTION double bilinear(const View<double**>& f, int i, int j, double s, double t) {
  return (1.0 - s) * ((1.0 - t) * f(i, j) + t * f(i, j + 1)) + s * ((1.0 - t) * f(i + 1, j) + t * f(i + 1, j + 1));
}

KOKKOS_INLINE_FUNCTION double periodic(double x, double length) {
  if (x < 0) x += length;
  if (x >= length) x -= length;
  return x;
}

Row pic_push_deposit(bool small) {
  const int n = small ? 150000 : 8000000, g = small ? 128 : 512;
  const double length = g, dt = 0.1;
  auto ex = random2(g + 1, g + 1, 1, -0.5, 0.5), ey = random2(g + 1, g + 1, 2, -0.5, 0.5), bz = random2(g + 1, g + 1, 3, 0.5, 1.5);
  View<double**> rho("rho", g + 1, g + 1);
  View<Particle*> particles("particles", n);
  parallel_for("load", n, KOKKOS_LAMBDA(int k) {
    particles(k) = Particle{uniform(k, 4, 0, length), uniform(k, 5, 0, length), uniform(k, 6, -1, 1),
                            uniform(k, 7, -1, 1), uniform(k, 8, -1, 1), uniform(k, 9, 0.5, 1.5)};
  });
  const double us = median_us(2, [&] {
    Kokkos::deep_copy(Kokkos::DefaultExecutionSpace(), rho, 0.0);
    parallel_for("push", n, KOKKOS_LAMBDA(int k) {
      Particle p = particles(k);
      int i = int(p.x), j = int(p.y);
      double s = p.x - i, t = p.y - j;
      const double hx = 0.5 * dt * bilinear(ex, i, j, s, t), hy = 0.5 * dt * bilinear(ey, i, j, s, t);
      const double tx = 0.05 * dt, ty = 0.1 * dt, tz = 0.5 * dt * bilinear(bz, i, j, s, t);
      const double f = 2.0 / (1.0 + tx * tx + ty * ty + tz * tz);
      const double mx = p.vx + hx, my = p.vy + hy, mz = p.vz;
      const double px = mx + my * tz - mz * ty, py = my + mz * tx - mx * tz, pz = mz + mx * ty - my * tx;
      p.vx = mx + f * (py * tz - pz * ty) + hx;
      p.vy = my + f * (pz * tx - px * tz) + hy;
      p.vz = mz + f * (px * ty - py * tx);
      p.x = periodic(p.x + dt * p.vx, length);
      p.y = periodic(p.y + dt * p.vy, length);
      particles(k) = p;
      i = int(p.x), j = int(p.y);
      s = p.x - i, t = p.y - j;
      Kokkos::atomic_add(&rho(i, j), p.w * (1.0 - s) * (1.0 - t));
      Kokkos::atomic_add(&rho(i, j + 1), p.w * (1.0 - s) * t);
      Kokkos::atomic_add(&rho(i + 1, j), p.w * s * (1.0 - t));
      Kokkos::atomic_add(&rho(i + 1, j + 1), p.w * s * t);
    });
  });
  return {us, check2(rho)};
}

// ---- 14. One team handles each element, so an element's points are contiguous both here and in
// Granum's version.

constexpr int P = 8;
template <class T>
using Scratch = View<T, Kokkos::LayoutRight, Kokkos::DefaultExecutionSpace::scratch_memory_space, Kokkos::MemoryUnmanaged>;

Row sumfact_team(bool small) {
  const int elements = small ? 1000 : 100000;
  auto u = fill2(RowMajor("u", elements, P * P * P), 1, -1, 1), metric = fill2(RowMajor("metric", elements, 9), 2, -1, 1);
  auto deriv = random2(P, P, 3, -1, 1);
  RowMajor grad("grad", elements, 3 * P * P * P);
  using SD = Scratch<double[P][P]>;
  using SU = Scratch<double[P][P][P]>;
  using SG = Scratch<double[3][P * P * P]>;
  const size_t bytes = SD::shmem_size() + SU::shmem_size() + SG::shmem_size();
  const double us = median_us(2, [&] {
    parallel_for("gradient", Teams(elements, Kokkos::AUTO).set_scratch_size(0, Kokkos::PerTeam(bytes)), KOKKOS_LAMBDA(const Member& team) {
      const int e = team.league_rank();
      SD sd(team.team_scratch(0));
      SU su(team.team_scratch(0));
      SG sg(team.team_scratch(0));
      parallel_for(Kokkos::TeamThreadRange(team, P * P), [&](int at) { sd(at / P, at % P) = deriv(at / P, at % P); });
      parallel_for(Kokkos::TeamThreadRange(team, P * P * P), [&](int at) { su(at / (P * P), at / P % P, at % P) = u(e, at); });
      team.team_barrier();
      parallel_for(Kokkos::TeamThreadRange(team, P * P * P), [&](int at) {
        const int k = at / (P * P), j = at / P % P, i = at % P;
        double ur = 0, us = 0, ut = 0;
        for (int l = 0; l < P; ++l) {
          ur += sd(i, l) * su(k, j, l);
          us += sd(j, l) * su(k, l, i);
          ut += sd(k, l) * su(l, j, i);
        }
        sg(0, at) = ur;
        sg(1, at) = us;
        sg(2, at) = ut;
      });
      team.team_barrier();
      parallel_for(Kokkos::TeamThreadRange(team, 3 * P * P * P), [&](int at) {
        const int p = at / 3, d = at % 3;
        grad(e, at) = metric(e, 3 * d) * sg(0, p) + metric(e, 3 * d + 1) * sg(1, p) + metric(e, 3 * d + 2) * sg(2, p);
      });
    });
  });
  return {us, check2(grad)};
}

// ---- 15

Row ltimes(bool small) {
  int nz = small ? 250 : 15000, ng = 32, nm = 25, nd = 64;
  auto ell = random2(nm, nd, 1, -1, 1);
  auto psi = random3<double>(nz, ng, nd, 2, 0, 1);
  View<double***> phi("phi", nz, ng, nm);
  const double us = median_us(2, [&] {
    parallel_for("ltimes", Box3({0, 0, 0}, {nz, ng, nm}), KOKKOS_LAMBDA(int z, int g, int m) {
      for (int d = 0; d < nd; ++d) phi(z, g, m) += ell(m, d) * psi(z, g, d);
    });
  });
  return {us, check3(phi)};
}

// ---- 16. Each vertex pushes its label to its neighbours, three quarters of which have an index
// near its own.

Row label_propagation(bool small) {
  const int n = small ? 100000 : 5000000;
  View<int*> start("start", n + 1);
  auto starts = Kokkos::create_mirror_view(start);
  for (int v = 0; v < n; ++v) starts(v + 1) = starts(v) + 4 + hash(v, 1) % 17;
  Kokkos::deep_copy(start, starts);
  View<int*> target("target", starts(n)), label("label", n), next("next", n);
  parallel_for("graph", n, KOKKOS_LAMBDA(int v) {
    label(v) = hash(v, 2) % n;
    for (int k = start(v); k < start(v + 1); ++k) {
      const uint64_t h = hash(k, 3);
      target(k) = h % 4 == 0 ? (h >> 2) % n : (v + (h >> 2) % 1000) % n;
    }
  });
  const double us = median_us(2, [&] {
    Kokkos::deep_copy(Kokkos::DefaultExecutionSpace(), next, label);
    parallel_for("sweep", n, KOKKOS_LAMBDA(int v) {
      const int mine = label(v), end = start(v + 1);
      for (int k = start(v); k < end; ++k) Kokkos::atomic_min(&next(target(k)), mine);
    });
  });
  return {us, check1(next)};
}

// ---- 17. A step of 1-D Lagrangian hydrodynamics: n cells between n + 1 nodes, with fixed ends.

Row small_steps(bool) {
  const int n = 16384;
  auto mass = random1<double>(n, 1, 0.9, 1.1), e = random1<double>(n, 2, 2, 3);
  View<double*> x("x", n + 1), u("u", n + 1), force("force", n + 1), accel("accel", n + 1);
  View<double*> vol("vol", n), rho("rho", n), p("p", n), c("c", n), du("du", n), q("q", n), work("work", n);
  parallel_for("nodes", n + 1, KOKKOS_LAMBDA(int i) { x(i) = i; });
  double dt = 0.01;
  const double us = median_us(20, [&] {
    parallel_for("volume", n, KOKKOS_LAMBDA(int i) { vol(i) = x(i + 1) - x(i); });
    parallel_for("density", n, KOKKOS_LAMBDA(int i) { rho(i) = mass(i) / vol(i); });
    parallel_for("pressure", n, KOKKOS_LAMBDA(int i) { p(i) = 0.4 * rho(i) * e(i); });
    parallel_for("sound", n, KOKKOS_LAMBDA(int i) { c(i) = Kokkos::sqrt(1.4 * p(i) / rho(i)); });
    parallel_for("strain", n, KOKKOS_LAMBDA(int i) { du(i) = u(i + 1) - u(i); });
    parallel_for("viscosity", n, KOKKOS_LAMBDA(int i) { q(i) = du(i) < 0 ? rho(i) * du(i) * (du(i) - 0.5 * c(i)) : 0.0; });
    parallel_for("force", Range(1, n), KOKKOS_LAMBDA(int i) { force(i) = p(i - 1) + q(i - 1) - p(i) - q(i); });
    parallel_for("accel", Range(1, n), KOKKOS_LAMBDA(int i) { accel(i) = 2.0 * force(i) / (mass(i - 1) + mass(i)); });
    parallel_for("velocity", Range(1, n), KOKKOS_LAMBDA(int i) { u(i) += dt * accel(i); });
    parallel_for("position", Range(1, n), KOKKOS_LAMBDA(int i) { x(i) += dt * u(i); });
    parallel_for("work", n, KOKKOS_LAMBDA(int i) { work(i) = (p(i) + q(i)) * (u(i + 1) - u(i)); });
    parallel_for("energy", n, KOKKOS_LAMBDA(int i) { e(i) -= dt * work(i) / mass(i); });
    double least;
    parallel_reduce("dt", n, KOKKOS_LAMBDA(int i, double& m) { m = Kokkos::min(m, vol(i) / c(i)); }, Kokkos::Min<double>(least));
    dt = 0.2 * least;
  });
  return {us, check1(u)};
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  bool small = false, found = false;
  std::string only;
  for (int i = 1; i < argc; ++i) {
    if (std::string(argv[i]) == "small") small = true; else only = argv[i];
  }
#define ROW(name) {#name, name}
  const std::pair<const char*, Row (*)(bool)> rows[] = {
      ROW(lbm_d3q19), ROW(fdtd_2d), ROW(stencil_25pt_f32), ROW(fem_hex_stiffness), ROW(fem_scatter), ROW(nbody_f32),
      ROW(eos_branchy), ROW(xs_lookup), ROW(batched_tridiagonal), ROW(gemv_team), ROW(naive_matmul), ROW(reduce_3d_minloc),
      ROW(pic_push_deposit), ROW(sumfact_team), ROW(ltimes), ROW(label_propagation), ROW(small_steps)};
  for (const auto& row : rows) {
    if (!only.empty() && only != row.first) continue;
    const Row result = row.second(small);
    std::printf("%s\t%.2f\t%.12e\n", row.first, result.us, result.checksum);
    std::fflush(stdout);
    found = true;
  }
  if (!found) std::fprintf(stderr, "no such row\n");
  return found ? 0 : 1;
}
