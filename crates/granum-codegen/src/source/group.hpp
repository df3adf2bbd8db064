// The memory that the threads of a group share (`GroupMemory`), the state that each thread keeps
// about its group (`Group`), and the device memory through which groups communicate (the
// workspace).

#if GRANUM_SMALL
#define GRANUM_UNROLL _Pragma("unroll")
#else
#define GRANUM_UNROLL _Pragma("unroll 1")
#endif

// A team thread consists of GRANUM_VECTOR_LENGTH consecutive threads of the group, which are its lanes.
#define GRANUM_TEAM_SIZE (GRANUM_GROUP_SIZE / GRANUM_VECTOR_LENGTH)
#define GRANUM_RANK (GRANUM_THREAD / GRANUM_VECTOR_LENGTH)
#define GRANUM_LANE (GRANUM_THREAD % GRANUM_VECTOR_LENGTH)

struct GroupMemory {
#if GRANUM_LOCAL_BYTES
  // Scratch memory of level 0, and the private copies of scatter Views.
  alignas(64) u8 bytes[GRANUM_LOCAL_BYTES];
#endif
#if GRANUM_RESULTS
  Result values[GRANUM_GROUP_SIZE];
#endif
#if GRANUM_SCAN_EACH
  // A scan's tile, and the join of all earlier tiles. One element of padding follows each thread's
  // run of items, to avoid bank conflicts.
  Result tile[GRANUM_GROUP_SIZE * (GRANUM_SCAN_EACH + 1)], before;
#endif
#if GRANUM_EXCHANGED
  // The values that a team's threads exchange.
  u64 offers[GRANUM_OFFER_SETS][GRANUM_EXCHANGED][GRANUM_TEAM_SIZE];
#endif
  // For even and for odd meetings (see `granum_meet`): the number of the latest meeting at which a
  // thread had failed, at which one voted false, and at which one voted true.
  u64 marks[2][3];
  // A value that thread 0 broadcasts to the group.
  u32 word;
};

struct Group {
  GroupMemory* memory;
  // This group's number, and the number of groups in the launch.
  Offset number, count;
  // The number of meetings that this thread has attended.
  u64 meetings;
  // The set of offers that the next exchange uses.
  u32 set;
  // Whether this thread has failed, and whether the whole team has left the kernel because of a
  // fault.
  bool failed, left;
  // Whether this thread has filled in a fault record to which the item's index has yet to be added.
  bool recorded;
};

// The workspace starts with 64 bytes of counters, which are zero between launches. Its first part
// holds partial results, and its second part holds scratch memory of level 1.
GRANUM_FUNCTION u32* granum_counters(const Header& launch) { return (u32*)launch.workspace; }
GRANUM_FUNCTION u8* granum_first_part(const Header& launch) { return launch.workspace + 64; }
GRANUM_FUNCTION u8* granum_second_part(const Header& launch) { return launch.workspace + launch.second_part; }

// The start of this group's scratch memory of level 1.
GRANUM_FUNCTION u8* granum_scratch(const Header& launch, const Group& group) {
  return granum_second_part(launch) + (u64)group.number * launch.scratch_lines * 64;
}

#if GRANUM_LOCAL_BYTES
// Zeroes `GroupMemory::bytes`. A barrier must follow before any thread uses those bytes.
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

// Stores a result for other groups, which read it with `granum_published`. The fence orders the store
// before this group's later arrival in `granum_is_last`.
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

// Counts the arrival of `groups` groups, and returns whether they are the last of the launch. Each
// group must be counted once, by one thread. The last arrival resets the counter for the next
// launch.
GRANUM_FUNCTION bool granum_is_last(const Header& launch, const Group& group, u32 groups = 1) {
  if (granum_fetch_add(granum_counters(launch), groups) + groups != group.count) return false;
  granum_store_relaxed(granum_counters(launch), 0u);
  granum_device_fence();
  return true;
}
#endif
