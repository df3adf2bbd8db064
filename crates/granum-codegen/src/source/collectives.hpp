// The building blocks of a team's collective operations. A "meeting" is a barrier at which the team
// also learns whether any of its threads has had a fault.

// Holds a meeting, and returns whether the team must leave the kernel because a thread has failed.
// Meetings alternate between two sets of marks. So a thread that has already reached the next
// meeting cannot overwrite a mark that a slower thread has yet to read.
GRANUM_FUNCTION bool granum_meet(Group& group, const Failure& failure) {
  const u64 meeting = ++group.meetings;
  VolatileLocal<u64>* marks = (VolatileLocal<u64>*)group.memory->marks[meeting % 2];
  if (failure.fault != GRANUM_NO_FAULT) marks[0] = meeting;
  granum_barrier();
  return group.left = marks[0] == meeting;
}

// Holds a meeting at which the team also fails, with `fault`, unless all threads cast the same
// vote.
GRANUM_FUNCTION bool granum_agree(Group& group, Failure& failure, bool vote, u32 fault) {
  const u64 meeting = group.meetings + 1;
  VolatileLocal<u64>* marks = (VolatileLocal<u64>*)group.memory->marks[meeting % 2];
  marks[1 + vote] = meeting;
  if (granum_meet(group, failure)) return true;
  if (marks[2 - vote] == meeting) failure.fault = fault, group.left = true;
  return group.left;
}

#if GRANUM_EXCHANGED
// In an exchange, every thread offers its values, the team passes a barrier, and each thread receives
// the values of the thread with some rank. A rank beyond the team reads thread 0.
template <class T> GRANUM_FUNCTION void granum_offer(Group& group, u32 position, T value) {
  if (GRANUM_LANE == 0) *(VolatileLocal<T>*)&group.memory->offers[group.set][position][GRANUM_RANK] = value;
}

template <class T> GRANUM_FUNCTION T granum_receive(Group& group, u32 position, u64 rank) {
  return *(VolatileLocal<T>*)&group.memory->offers[group.set][position][rank < GRANUM_TEAM_SIZE ? rank : 0];
}

// Keeps the next exchange from overwriting offers that are still being read. With two sets of
// offers, switching sets is enough: a thread returns to this set only after the barrier of the next
// exchange, and by then all threads have read it.
GRANUM_FUNCTION void granum_end_exchange(Group& group) {
  if (GRANUM_OFFER_SETS == 2) group.set ^= 1;
  else granum_barrier();
}
#endif

// Whether an integer division is defined: the divisor is not zero, and it is not MIN / -1. A thread
// that has failed keeps running between collectives with arbitrary values, and must not trap there.
template <class T> GRANUM_FUNCTION bool granum_divides(T dividend, T divisor) {
  return divisor != 0 && !((T)-1 < 0 && divisor == (T)-1 && dividend == (T)(1ull << (8 * sizeof(T) - 1)));
}

// Returns the `value` of another lane of this team thread, by shuffling 32 bits at a time.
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

// Fallbacks for a dialect without vote instructions. The ballot is a butterfly reduction of shuffles.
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

// Finds the lanes of this team thread that have the same `bucket`, with one ballot for each of its 8
// bits. From the lowest byte up, the result holds how many of those lanes precede this one, how many
// there are, and the number of the first.
GRANUM_FUNCTION u32 granum_peers(u8 bucket) {
  if (GRANUM_VECTOR_LENGTH == 1) return 1 << 8;
  u32 peers = ~0u >> (32 - GRANUM_VECTOR_LENGTH);
#pragma unroll
  for (u32 bit = 1; bit < 256; bit *= 2) peers &= granum_alike(bucket, bit);
  const u32 before = granum_count_ones(peers & ((1u << GRANUM_LANE) - 1)), first = granum_count_ones(~peers & (peers - 1));
  return before | granum_count_ones(peers) << 8 | first << 16;
}

// Returns whether any lane of this team thread has failed, and if so marks this lane as failed too.
GRANUM_FUNCTION bool granum_any_lane_failed(Failure& failure) {
  if (!GRANUM_RARELY(granum_ballot(failure.fault != GRANUM_NO_FAULT) != 0)) return failure = Failure{GRANUM_NO_FAULT, 0, 0}, false;
  if (failure.fault == GRANUM_NO_FAULT) failure.fault = GRANUM_FAULT_OF_ANOTHER;
  return true;
}
