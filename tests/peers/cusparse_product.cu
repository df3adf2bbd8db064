// Times cuSPARSE's sparse matrix product (SpGEMM) on the matrices of
// `granum-measure-solvers cuda product`, and prints median microseconds. The row `whole` times
// cusparseSpGEMM, including its allocations from a memory pool. The row `numeric` times
// cusparseSpGEMMreuse_compute.
#include <cusparse.h>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>
#define CHECK(x) do { if (int e = (x)) { std::fprintf(stderr, "%s: error %d\n", #x, e); std::exit(1); } } while (0)

struct Csr { std::vector<int> starts{0}, columns; std::vector<double> values; };

Csr stencil(int side, int reach) {
  Csr a;
  for (int row = 0; row < side * side * side; ++row) {
    for (int k = 0; k < 27; ++k) {
      const int dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1;
      const int x = row % side + dx, y = row / side % side + dy, z = row / side / side + dz;
      if (abs(dx) + abs(dy) + abs(dz) > reach || std::min({x, y, z}) < 0 || std::max({x, y, z}) >= side) continue;
      a.columns.push_back(x + side * (y + side * z)), a.values.push_back(5 + dx + dy + 2 * dz);
    }
    a.starts.push_back(a.columns.size());
  }
  return a;
}

Csr random(int rows, int length) {
  Csr a;
  const int part = rows / length;
  for (int k = 0; k < rows * length; ++k) {
    const uint64_t mixed = (k + 1) * 0x9e3779b97f4a7c15ull;
    const uint32_t hash = (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9ull >> 32;
    a.columns.push_back(k % length * part + hash % part), a.values.push_back(k % 3 + 1);
    if ((k + 1) % length == 0) a.starts.push_back(k + 1);
  }
  return a;
}

// Owns blocks of device memory, and frees them when it is destroyed.
struct Arena {
  std::vector<void*> blocks;
  void* take(size_t bytes) {
    CHECK(cudaMallocAsync(&blocks.emplace_back(), bytes + 1, 0));
    return blocks.back();
  }
  template <class T> void* copy(const std::vector<T>& host) {
    void* device = take(host.size() * sizeof(T));
    CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
  }
  ~Arena() { for (void* block : blocks) cudaFreeAsync(block, 0); }
};

cusparseSpMatDescr_t describe(int rows, int64_t entries, void* starts, void* columns, void* values) {
  cusparseSpMatDescr_t matrix;
  CHECK(cusparseCreateCsr(&matrix, rows, rows, entries, starts, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  return matrix;
}

// The result of one product, together with all its workspace.
struct Product : Arena {
  void *starts, *columns, *values;
  int64_t entries;
  cusparseSpMatDescr_t c;
  cusparseSpGEMMDescr_t plan;
  explicit Product(int rows) : starts(take((rows + 1) * sizeof(int))), c(describe(rows, 0, starts, nullptr, nullptr)) {
    CHECK(cusparseSpGEMM_createDescr(&plan));
  }
  void allocate() {
    int64_t rows;
    CHECK(cusparseSpMatGetSize(c, &rows, &rows, &entries));
    CHECK(cusparseCsrSetPointers(c, starts, columns = take(entries * sizeof(int)), values = take(entries * sizeof(double))));
  }
  void print_checksum(const std::string& name) {
    std::vector<int> at(entries);
    std::vector<double> of(entries);
    CHECK(cudaMemcpy(at.data(), columns, entries * sizeof(int), cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(of.data(), values, entries * sizeof(double), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (int64_t k = 0; k < entries; ++k) sum += of[k] * (at[k] % 7 + 1);
    std::printf("%s_sum\t%.0f\n", name.c_str(), sum);
  }
  ~Product() { cusparseSpGEMM_destroyDescr(plan), cusparseDestroySpMat(c); }
};

template <class F> void row(const std::string& name, F&& work) {
  std::vector<double> times;
  for (int sample = -2; sample < 11; ++sample) {
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    work();
    CHECK(cudaDeviceSynchronize());
    if (sample >= 0) times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  std::printf("%s\t%.2f\n", name.c_str(), times[times.size() / 2]);
}

void square(cusparseHandle_t handle, const std::string& name, const Csr& host) {
  const int rows = host.starts.size() - 1;
  Arena input;
  const auto a = describe(rows, host.values.size(), input.copy(host.starts), input.copy(host.columns), input.copy(host.values));
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const auto method = CUSPARSE_SPGEMM_DEFAULT;
  const double one = 1, zero = 0;
  size_t first, second, third;

  // Each step is called twice: first to query the size of its buffer, and then to do the work.
#define OPERANDS handle, plain, plain, &one, a, a, &zero, p.c, CUDA_R_64F, method, p.plan
  const auto whole = [&](bool is_checked) {
    Product p(rows);
    CHECK(cusparseSpGEMM_workEstimation(OPERANDS, &first, nullptr));
    CHECK(cusparseSpGEMM_workEstimation(OPERANDS, &first, p.take(first)));
    CHECK(cusparseSpGEMM_compute(OPERANDS, &second, nullptr));
    CHECK(cusparseSpGEMM_compute(OPERANDS, &second, p.take(second)));
    p.allocate();
    CHECK(cusparseSpGEMM_copy(OPERANDS));
    if (is_checked) p.print_checksum(name + "/whole");
  };
  row(name + "/whole", [&] { whole(false); });
  whole(true);

#define PATTERNS handle, plain, plain, a, a, p.c, method, p.plan
  Product p(rows);
  CHECK(cusparseSpGEMMreuse_workEstimation(PATTERNS, &first, nullptr));
  CHECK(cusparseSpGEMMreuse_workEstimation(PATTERNS, &first, p.take(first)));
  CHECK(cusparseSpGEMMreuse_nnz(PATTERNS, &first, nullptr, &second, nullptr, &third, nullptr));
  CHECK(cusparseSpGEMMreuse_nnz(PATTERNS, &first, p.take(first), &second, p.take(second), &third, p.take(third)));
  p.allocate();
  CHECK(cusparseSpGEMMreuse_copy(PATTERNS, &first, nullptr));
  CHECK(cusparseSpGEMMreuse_copy(PATTERNS, &first, p.take(first)));
  row(name + "/numeric", [&] { CHECK(cusparseSpGEMMreuse_compute(OPERANDS)); });
  p.print_checksum(name + "/numeric");
  CHECK(cusparseDestroySpMat(a));
}

int main() {
  cudaMemPool_t pool;
  uint64_t keep_all = UINT64_MAX;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  cusparseHandle_t handle;
  CHECK(cusparseCreate(&handle));
  square(handle, "product/7_points", stencil(160, 1));
  square(handle, "product/27_points", stencil(80, 3));
  square(handle, "product/random", random(1 << 19, 16));
}
