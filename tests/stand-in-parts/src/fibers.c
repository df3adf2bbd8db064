// Runs the groups of a kernel one after another, in reverse order, on an x86-64 CPU. Each thread of
// a group is a fiber (a coroutine with its own stack), which yields at a barrier and at a shuffle.
// A wavefront (a CUDA warp) runs all the way to its next barrier before another starts, so that a
// kernel with a missing barrier reads stale data.

#include <stdio.h>
#include <stdlib.h>

// A stack is big enough for the largest local arrays that a kernel may have. The 8 extra words put
// the tops of the stacks in different sets of the CPU's cache.
enum { MOST_THREADS = 1024, STACK_WORDS = (320 << 10) / 8 + 8, SAVED_REGISTERS = 6 };

// The value that a shuffle reads from a lane beyond the end of the group.
static const unsigned POISON = 0xa5a5a5a5;

enum State { NEW, READY, AT_SHUFFLE, AT_BARRIER, DONE };

static struct Fiber {
  void* stack;
  enum State state;
  unsigned source_lane, offered, received;
} fibers[MOST_THREADS];

struct Place stand_in_place;

static _Alignas(16) void* stacks[MOST_THREADS][STACK_WORDS];
static void* scheduler;
static const void* parameter;
static unsigned wavefront_end;

// Saves the current stack pointer in `from`, and resumes the stack `to`. This is written in
// assembly because `swapcontext` makes a system call.
void switch_stack(void** from, void* to);
__asm__(
    ".pushsection .text; switch_stack:"
    "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx;"
    "ret; .popsection");

static struct Fiber* running(void) { return &fibers[stand_in_place.thread]; }

static void give_way(enum State state) {
  running()->state = state;
  switch_stack(&running()->stack, scheduler);
}

void stand_in_barrier(void) { give_way(AT_BARRIER); }

unsigned stand_in_shuffle(unsigned value, unsigned lane) {
  running()->source_lane = lane % stand_in_place.lanes;
  running()->offered = value;
  give_way(AT_SHUFFLE);
  return running()->received;
}

// The entry point of a fiber. When a thread finishes and the next thread of its wavefront has not
// started, that thread reuses the same stack.
static void run_threads(void) {
  for (;; ++stand_in_place.thread) {
    stand_in_thread(parameter);
    if (stand_in_place.thread + 1 == wavefront_end || running()[1].state != NEW) give_way(DONE);
    running()->state = DONE;
  }
}

static void resume(void) {
  if (running()->state == NEW) {
    // `switch_stack` will return into `run_threads`, with the stack aligned as after a call.
    void** entry = &stacks[stand_in_place.thread][STACK_WORDS - 2];
    *entry = (void*)run_threads;
    running()->stack = entry - SAVED_REGISTERS;
  }
  switch_stack(&scheduler, running()->stack);
}

static void require(int holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "stand-in: %s, so a GPU could hang or give any value\n", complaint);
  abort();
}

// Exchanges values among the lanes that wait at a shuffle, and returns whether there were any.
// Lanes that shuffle with each other arrive in the same pass over the wavefront, whatever the other
// lanes do.
static int shuffle(unsigned first, unsigned end) {
  int any = 0;
  for (unsigned thread = first; thread < end; ++thread) {
    if (fibers[thread].state != AT_SHUFFLE) continue;
    const unsigned source = first + fibers[thread].source_lane;
    require(source >= end || fibers[source].state == AT_SHUFFLE, "a lane takes a value from one that is not at a shuffle");
    fibers[thread].received = source < end ? fibers[source].offered : POISON;
    any = 1;
  }
  for (unsigned thread = first; thread < end; ++thread) {
    if (fibers[thread].state == AT_SHUFFLE) fibers[thread].state = READY;
  }
  return any;
}

static void run_wavefront(unsigned first, unsigned end) {
  wavefront_end = end;
  do {
    for (stand_in_place.thread = first; stand_in_place.thread < end; ++stand_in_place.thread) {
      if (running()->state == NEW || running()->state == READY) resume();
    }
  } while (shuffle(first, end));
}

// Releases the threads of the group if they wait at a barrier, and returns whether they did.
static int pass_barrier(unsigned size) {
  unsigned count = 0;
  for (unsigned thread = 0; thread < size; ++thread) {
    if (fibers[thread].state == AT_BARRIER) fibers[thread].state = READY, ++count;
  }
  require(count == 0 || count == size, "only some threads of a group reached a barrier");
  return count != 0;
}

static void run_group(unsigned size, unsigned lanes) {
  for (unsigned thread = 0; thread < size; ++thread) fibers[thread].state = NEW;
  do {
    for (unsigned first = 0; first < size; first += lanes) {
      run_wavefront(first, first + lanes < size ? first + lanes : size);
    }
  } while (pass_barrier(size));
}

__attribute__((visibility("default")))
void stand_in_run(const void* launched, unsigned groups, unsigned size, unsigned lanes) {
  parameter = launched;
  stand_in_place = (struct Place){.group = groups, .groups = groups, .group_size = size, .lanes = lanes};
  while (stand_in_place.group-- > 0) run_group(size, lanes);
}

