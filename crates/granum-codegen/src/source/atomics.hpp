// The atomic operations that are built on compare-and-swap. `Word` is the unsigned integer type
// with the size of `T`. `Local` is true if the address is in the group's memory.

#ifndef GRANUM_ADDS
#define granum_add granum_fetch_add
#endif
#ifndef GRANUM_LOCAL_ATOMICS
#define granum_local_fetch_add granum_fetch_add
#define granum_local_compare_exchange granum_compare_exchange
#endif

// Compare-and-swap for any `T`, by its bits. Returns the old value.
template <bool Local, class Word, class T> GRANUM_FUNCTION T granum_replace(T* place, T expected, T wanted) {
  const Word before = granum_from_bits<Word>(expected), after = granum_from_bits<Word>(wanted);
  if constexpr (Local) return granum_from_bits<T>(granum_local_compare_exchange((Word*)place, before, after));
  else return granum_from_bits<T>(granum_compare_exchange((Word*)place, before, after));
}

enum class Update { Min, Max, And, Or, Xor, Swap };

// Applies an update in a compare-and-swap loop, and returns the old value. An update that would change
// no bit stores nothing. `held != held` tests for NaN, which Min and Max always replace.
template <Update How, bool Local, class Word, class T> GRANUM_FUNCTION T granum_update(T* place, T value) {
  T held;
  if constexpr (Local) held = *(VolatileLocal<T>*)place;
  else held = *(VolatileGlobal<T>*)place;
  for (;;) {
    T next = value;
    if constexpr (How == Update::Min) next = value < held || held != held ? value : held;
    if constexpr (How == Update::Max) next = value > held || held != held ? value : held;
    if constexpr (How == Update::And) next = held & value;
    if constexpr (How == Update::Or) next = held | value;
    if constexpr (How == Update::Xor) next = held ^ value;
    if (granum_from_bits<Word>(next) == granum_from_bits<Word>(held)) return held;
    const T found = granum_replace<Local, Word>(place, held, next);
    if (granum_from_bits<Word>(found) == granum_from_bits<Word>(held)) return held;
    held = found;
  }
}

// Atomically adds a group's private copy of a scatter View to the View itself.
template <class T> GRANUM_FUNCTION void granum_flush(T* view, const T* copy, u32 scalars) {
  for (u32 scalar = GRANUM_THREAD; scalar < scalars; scalar += GRANUM_GROUP_SIZE) {
    const T sum = ((VolatileLocal<T>*)copy)[scalar];
    if (sum != 0) granum_add(&view[scalar], sum);
  }
}
