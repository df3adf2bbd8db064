struct Parameter {
  void* output;
  u64 words[WORDS];
};

GRANUM_FUNCTION u32 item() { return GRANUM_GROUP * GRANUM_GROUP_SIZE + GRANUM_THREAD; }

GRANUM_FUNCTION u32 wavefront_sum(u32 value) {
  for (u32 distance = GRANUM_LANES / 2; distance != 0; distance /= 2) {
    value += granum_shuffle(value, GRANUM_THREAD ^ distance);
  }
  return value;
}

GRANUM_FUNCTION void rotate(const Parameter& parameter) {
  ((u32*)parameter.output)[item()] = granum_shuffle(item(), GRANUM_THREAD + 37);
}

GRANUM_FUNCTION void sum_groups(const Parameter& parameter) {
  const u32 wavefronts = GRANUM_GROUP_SIZE / GRANUM_LANES, lane = GRANUM_THREAD % GRANUM_LANES;
  __shared__ u32 sums[wavefronts];
  const u32 sum = wavefront_sum(item());
  if (lane == 0) sums[GRANUM_THREAD / GRANUM_LANES] = sum;
  granum_barrier();
  ((u32*)parameter.output)[item()] = wavefront_sum(lane < wavefronts ? sums[lane] : 0);
}

GRANUM_FUNCTION void sum_one_wavefront(const Parameter& parameter) {
  u32 value = 1;
  if (GRANUM_THREAD / GRANUM_LANES == 1) value = wavefront_sum(value);
  ((u32*)parameter.output)[item()] += value;
}

template <class T> GRANUM_FUNCTION void add_by_exchange(T* place, T value) {
  for (T expected = 0, seen; (seen = granum_compare_exchange(place, expected, expected + value)) != expected;) {
    expected = seen;
  }
}

// Each total is in a separate 64-bit word. The last four totals sum the values that the atomic
// additions returned.
GRANUM_FUNCTION void add_up(const Parameter& parameter) {
  u64* totals = (u64*)parameter.output;
  add_by_exchange((u32*)&totals[0], 3u);
  add_by_exchange(&totals[1], (u64)3 << 32);
  granum_fetch_add(&totals[6], (u64)granum_fetch_add((u32*)&totals[2], 1u));
  granum_fetch_add(&totals[7], granum_fetch_add(&totals[3], (u64)1 << 32) >> 32);
  granum_fetch_add(&totals[8], (u64)(2 * granum_fetch_add((f32*)&totals[4], 0.5f)));
  granum_fetch_add(&totals[9], (u64)(4 * granum_fetch_add((f64*)&totals[5], 0.25)));
}

GRANUM_FUNCTION void echo(const Parameter& parameter) {
  if (item() < WORDS) ((u64*)parameter.output)[item()] = parameter.words[item()];
}

GRANUM_KERNEL granum_kernel(const Parameter parameter) { KERNEL(parameter); }
