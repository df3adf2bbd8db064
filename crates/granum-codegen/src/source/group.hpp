// What the threads of a group share, and what each knows of its group.

#if GRANUM_SMALL
#define GRANUM_UNROLL _Pragma("unroll")
#else
#define GRANUM_UNROLL _Pragma("unroll 1")
#endif

#define GRANUM_TEAM_SIZE (GRANUM_GROUP_SIZE / GRANUM_VECTOR_LENGTH)
#define GRANUM_RANK (GRANUM_THREAD / GRANUM_VECTOR_LENGTH)
#define GRANUM_LANE (GRANUM_THREAD % GRANUM_VECTOR_LENGTH)

struct GroupMemory {
#if GRANUM_LOCAL_BYTES
  alignas(64) u8 bytes[GRANUM_LOCAL_BYTES];
#endif
#if GRANUM_RESULTS
  Result values[GRANUM_GROUP_SIZE];
#endif
#if GRANUM_SCAN_EACH
  // Each thread's run of items is followed by a gap, which spreads the runs over the memory's banks.
  Result tile[GRANUM_GROUP_SIZE * (GRANUM_SCAN_EACH + 1)], before;
#endif
#if GRANUM_EXCHANGED
  u64 offers[GRANUM_OFFER_SETS][GRANUM_EXCHANGED][GRANUM_TEAM_SIZE];
#endif
  // For even and for odd meetings, the last at which a thread had failed, voted no, and voted yes.
  u64 marks[2][3];
  u32 word;
};

struct Group {
  GroupMemory* memory;
  Offset number, count;
  u64 meetings;
  // The set of offers that the next exchange uses.
  u32 set;
  // Whether this thread has failed, and whether the whole team has left its item for that.
  bool failed, left;
  // Whether this thread has filled in the record of a fault, which still lacks its item.
  bool recorded;
};

// The workspace starts with counters, which are zero between launches, and then has two parts.
GRANUM_FUNCTION u32* granum_counters(const Header& launch) { return (u32*)launch.workspace; }
GRANUM_FUNCTION u8* granum_first_part(const Header& launch) { return launch.workspace + 64; }
GRANUM_FUNCTION u8* granum_second_part(const Header& launch) { return launch.workspace + launch.second_part; }

GRANUM_FUNCTION u8* granum_scratch(const Header& launch, const Group& group) {
  return granum_second_part(launch) + (u64)group.number * launch.scratch_lines * 64;
}

#if GRANUM_LOCAL_BYTES
// A barrier must follow, before the group's own bytes are used.
GRANUM_FUNCTION void granum_zero_own(const Header& launch, const Group& group) {
  const u32 bytes = GRANUM_SHAPED ? GRANUM_LOCAL_BYTES : launch.local_bytes;
#pragma unroll 4
  for (u32 pair = GRANUM_THREAD; pair < bytes / 16; pair += GRANUM_GROUP_SIZE) ((Wide<u64, 2>*)group.memory->bytes)[pair] = Wide<u64, 2>{{0, 0}};
}
#endif

template <class Word> GRANUM_FUNCTION void granum_zero(Word* words, u64 bytes) {
#pragma unroll 1
  for (u64 word = GRANUM_THREAD; word < bytes / 8; word += GRANUM_GROUP_SIZE) words[word] = 0;
}

#if GRANUM_RESULTS
union ResultWords {
  Result result;
  u64 words[sizeof(Result) / 8];
  u32 halves[sizeof(Result) / 4];
};

GRANUM_FUNCTION void granum_publish(Result* place, const Result result) {
  ResultWords both = {};
  both.result = result;
  for (u32 word = 0; word < sizeof(Result) / 8; ++word) granum_store_relaxed((u64*)place + word, both.words[word]);
  granum_device_fence();
}

GRANUM_FUNCTION Result granum_published(const Result* place) {
  ResultWords both;
  for (u32 word = 0; word < sizeof(Result) / 8; ++word) both.words[word] = granum_load_relaxed((const u64*)place + word);
  return both.result;
}

// Whether this group is the last to get here. Only one thread of each may ask, for itself or for several groups.
GRANUM_FUNCTION bool granum_is_last(const Header& launch, const Group& group, u32 groups = 1) {
  if (granum_fetch_add(granum_counters(launch), groups) + groups != group.count) return false;
  granum_store_relaxed(granum_counters(launch), 0u);
  granum_device_fence();
  return true;
}
#endif
