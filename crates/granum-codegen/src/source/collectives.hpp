// What a team's collectives are made of.

// Waits for the team, and says whether it must leave because a thread has failed. Meetings take
// turns with two sets of marks, so that one which is early at the next cannot be seen at this one.
GRANUM_FUNCTION bool granum_meet(Group& group, const Failure& failure) {
  const u64 meeting = ++group.meetings;
  VolatileLocal<u64>* marks = (VolatileLocal<u64>*)group.memory->marks[meeting % 2];
  if (failure.fault != GRANUM_NO_FAULT) marks[0] = meeting;
  granum_barrier();
  return group.left = marks[0] == meeting;
}

// The same, but the team also fails if its threads vote differently.
GRANUM_FUNCTION bool granum_agree(Group& group, Failure& failure, bool vote, u32 fault) {
  const u64 meeting = group.meetings + 1;
  VolatileLocal<u64>* marks = (VolatileLocal<u64>*)group.memory->marks[meeting % 2];
  marks[1 + vote] = meeting;
  if (granum_meet(group, failure)) return true;
  if (marks[2 - vote] == meeting) failure.fault = fault, group.left = true;
  return group.left;
}

#if GRANUM_EXCHANGED
template <class T> GRANUM_FUNCTION void granum_offer(Group& group, u32 position, T value) {
  if (GRANUM_LANE == 0) *(VolatileLocal<T>*)&group.memory->offers[group.set][position][GRANUM_RANK] = value;
}

template <class T> GRANUM_FUNCTION T granum_receive(Group& group, u32 position, u64 rank) {
  return *(VolatileLocal<T>*)&group.memory->offers[group.set][position][rank < GRANUM_TEAM_SIZE ? rank : 0];
}

// A thread gets back to a set only through the next exchange's barrier, by when all have read it.
GRANUM_FUNCTION void granum_end_exchange(Group& group) {
  if (GRANUM_OFFER_SETS == 2) group.set ^= 1;
  else granum_barrier();
}
#endif

// A thread that has failed goes on among the collectives, where a division must do it no harm.
template <class T> GRANUM_FUNCTION bool granum_divides(T dividend, T divisor) {
  return divisor != 0 && !((T)-1 < 0 && divisor == (T)-1 && dividend == (T)(1ull << (8 * sizeof(T) - 1)));
}

template <class T> GRANUM_FUNCTION T granum_from_lane(T value, u64 lane) {
#if GRANUM_VECTOR_LENGTH > 1
  union { u32 words[2]; T value; } both = {{0, 0}};
  both.value = value;
  for (u32 word = 0; word < (sizeof(T) + 3) / 4; ++word) both.words[word] = granum_shuffle(both.words[word], (u32)lane, GRANUM_VECTOR_LENGTH);
  return both.value;
#else
  return value;
#endif
}

#ifndef GRANUM_BALLOTS
GRANUM_FUNCTION u32 granum_ballot(bool vote) {
  u32 votes = (u32)vote << GRANUM_LANE;
  for (u32 distance = GRANUM_VECTOR_LENGTH / 2; distance != 0; distance /= 2) votes |= granum_from_lane(votes, GRANUM_LANE ^ distance);
  return votes;
}
GRANUM_FUNCTION u32 granum_alike(u32 bits, u32 bit) {
  const u32 set = granum_ballot(bits & bit);
  return bits & bit ? set : ~set;
}
GRANUM_FUNCTION u32 granum_count_ones(u32 bits) {
  u32 count = 0;
  for (; bits != 0; bits &= bits - 1) ++count;
  return count;
}
#endif

GRANUM_FUNCTION u32 granum_peers(u8 bucket) {
  if (GRANUM_VECTOR_LENGTH == 1) return 1 << 8;
  u32 peers = ~0u >> (32 - GRANUM_VECTOR_LENGTH);
#pragma unroll
  for (u32 bit = 1; bit < 256; bit *= 2) peers &= granum_alike(bucket, bit);
  const u32 before = granum_count_ones(peers & ((1u << GRANUM_LANE) - 1)), first = granum_count_ones(~peers & (peers - 1));
  return before | granum_count_ones(peers) << 8 | first << 16;
}

// Makes all lanes of the thread fail if any has.
GRANUM_FUNCTION bool granum_any_lane_failed(Failure& failure) {
  if (!GRANUM_RARELY(granum_ballot(failure.fault != GRANUM_NO_FAULT) != 0)) return failure = Failure{GRANUM_NO_FAULT, 0, 0}, false;
  if (failure.fault == GRANUM_NO_FAULT) failure.fault = GRANUM_FAULT_OF_ANOTHER;
  return true;
}
