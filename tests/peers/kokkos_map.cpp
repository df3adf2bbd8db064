// Times Kokkos::UnorderedMap with the keys, capacities and rows of tests/measure/src/map.rs. Both
// programs must print the same checksums. The argument "small" selects the number of keys that
// map.rs uses on the host.
#include "timing.hpp"

#include <Kokkos_UnorderedMap.hpp>
#include <cstdint>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr int REPEATS = 64;

// Scrambles the low `bits` bits of a number. Distinct numbers of that width stay distinct.
KOKKOS_INLINE_FUNCTION u64 scramble(u64 state, int bits) {
  const u64 mask = ~u64(0) >> (64 - bits);
  for (int round = 0; round < 3; ++round) {
    state = ((state + 1) * 0x9e3779b97f4a7c15ull) & mask;
    state ^= state >> (bits / 2);
  }
  return state;
}

void print_sum(const std::string& name, u64 sum) { std::printf("%s_sum\t%llu\n", name.c_str(), (unsigned long long)sum); }

// The map has const keys and values here, so that Kokkos reads it through the GPU's read-only
// cache.
template <class K> void find_all(const std::string& name, Kokkos::UnorderedMap<const K, const K> map, Kokkos::View<K*> keys) {
  const int count = keys.extent_int(0);
  Kokkos::View<K*> found("found", count);
  auto find = KOKKOS_LAMBDA(int i) {
    const u32 index = map.find(keys(i));
    found(i) = index == ~u32(0) ? K(1) : map.value_at(index);
  };
  row(name, median_us(11, 1, [&] { Kokkos::parallel_for("find", count, find); }));
  u64 sum = 0;
  Kokkos::parallel_reduce("sum", count, KOKKOS_LAMBDA(int i, u64& total) { total += u64(found(i)) * u64(i % 3); }, sum);
  print_sum(name, sum);
}

template <class K> void distinct(const std::string& name, int count, bool is_random) {
  Kokkos::View<K*> present("present", count), absent("absent", count);
  const int bits = 8 * sizeof(K);
  Kokkos::parallel_for("generate", count, KOKKOS_LAMBDA(int i) {
    const u64 first = u64(i), second = u64(count) + u64(i);
    present(i) = K(is_random ? scramble(first, bits) : first);
    absent(i) = K(is_random ? scramble(second, bits) : second);
  });

  Kokkos::UnorderedMap<K, K> map{u32(count)};
  auto insert = KOKKOS_LAMBDA(int i) { map.insert(present(i), K(i)); };
  row("map_insert/" + name, median_us(11, 1, [&] {
    map.clear();
    Kokkos::parallel_for("insert", count, insert);
  }));
  if (map.failed_insert()) std::fprintf(stderr, "map_insert/%s: an insertion failed\n", name.c_str());
  print_sum("map_insert/" + name, map.size());

  find_all<K>("map_find/" + name, map, present);
  find_all<K>("map_miss/" + name, map, absent);
}

void repeated(int count) {
  using Map = Kokkos::UnorderedMap<u32, u32>;
  using Add = Kokkos::UnorderedMapInsertOpTypes<Kokkos::View<u32*, Kokkos::DefaultExecutionSpace>, u32>::AtomicAdd;
  const u64 kinds = u64(count / REPEATS);
  Kokkos::View<u32*> keys("keys", count);
  Kokkos::parallel_for("generate", count, KOKKOS_LAMBDA(int i) { keys(i) = u32(scramble(scramble(u64(i), 64) % kinds, 32)); });

  Map map{u32(2 * kinds)};
  auto add = KOKKOS_LAMBDA(int i) { map.insert(keys(i), 1u, Add()); };
  row("map_count/32/repeated", median_us(11, 1, [&] {
    map.clear();
    Kokkos::parallel_for("count", count, add);
  }));
  if (map.failed_insert()) std::fprintf(stderr, "map_count/32/repeated: an insertion failed\n");
  u64 sum = 0;
  Kokkos::parallel_reduce("sum", count, KOKKOS_LAMBDA(int i, u64& total) {
    const u32 index = map.find(keys(i));
    if (index != ~u32(0)) total += map.value_at(index);
  }, sum);
  print_sum("map_count/32/repeated", sum);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  const int count = argc > 1 && std::string(argv[1]) == "small" ? 1 << 20 : 1 << 26;
  for (const bool is_random : {true, false}) {
    const std::string order = is_random ? "random" : "sequential";
    distinct<u32>("32/" + order, count, is_random);
    distinct<u64>("64/" + order, count, is_random);
  }
  repeated(count);
}
