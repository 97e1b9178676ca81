// What the estimate needs of a launch beyond its counts. It is bounded however large the launch is,
// and the same in whatever order the blocks end.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_SAMPLES_H
#define VM_OBSERVE_PROFILE_ESTIMATE_SAMPLES_H

#include <pthread.h>
#include <stdatomic.h>

#include "vm/observe/profile/estimate/shape.h"

// ---- Lines ----

typedef enum __attribute__((packed)) line_action {
  LINE_LOAD,
  LINE_LOAD_PAST_L1,
  LINE_STORE,
  LINE_ATOMIC,
} line_action;

// Local memory is given lines from here on, laid out as a GPU has it.
#define LOCAL_LINES (UINT64_C(1) << 56)

// When an access happens. The waves of blocks follow each other, and the warps of a wave take turns
// to make a few accesses each.
typedef union access_time {
  struct {
    uint64_t in_turn : 2;
    uint64_t warp : 18; // In the wave.
    uint64_t turn : 24;
    uint64_t wave : 20;
  };
  uint64_t order;
} access_time;

enum {
  ACCESSES_IN_A_TURN = 4,
  LAST_WARP = (1 << 18) - 1,
  LAST_TURN = (1 << 24) - 1,
  LAST_WAVE = (1 << 20) - 1
};

typedef struct line_use {
  access_time time;
  uint64_t line;
  uint32_t serial;
  line_action action;
  uint8_t sectors; // A bit for each.
  uint8_t bytes;   // Of the line, up to all of it.
  uint8_t packets; // That it would send to the L2 cache.
} line_use;

typedef struct line_uses {
  line_use *items;
  size_t count, capacity;
} line_uses;

static inline uint64_t line_hash(uint64_t line) {
  line *= UINT64_C(0x9E3779B97F4A7C15);
  return (line ^ line >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

// One line in 2^rarity is in the L2 cache's sample.
static inline bool line_is_sampled(uint64_t line, unsigned rarity) {
  return line * UINT64_C(0x9E3779B97F4A7C15) >> (64 - rarity) == 0;
}

// ---- Paths ----

typedef enum __attribute__((packed)) step_kind {
  STEP_RUN, // `count` instructions from the serial `id`.
  STEP_BARRIER_ARRIVE,
  STEP_BARRIER_WAIT,
  STEP_BARRIER_OPEN,
  STEP_MBARRIER_ARRIVE,
  STEP_MBARRIER_COPY, // The warps' copies will arrive at it.
  STEP_MBARRIER_OPEN,
  STEP_MBARRIER_PASS,
} step_kind;

typedef struct path_step {
  uint32_t id;
  uint32_t count;
  uint32_t warps;   // A bit for each of the block's.
  uint32_t enabled; // Those whose guard holds in some lane.
  step_kind kind;
} path_step;

// What one block did, in an order in which its warps could have done it.
typedef struct block_path {
  path_step *steps;
  size_t count, capacity;
  uint64_t block;
  uint64_t length; // The instructions of the longest group of warps, as far as `steps` goes.
} block_path;

// The blocks whose lengths are within a factor of 1.5 or so, and the path of the first of them.
typedef struct block_class {
  uint64_t blocks;
  uint64_t length; // Summed, as is the next.
  uint64_t work;   // Instructions of all warps.
  block_path first;
} block_class;

enum { BLOCK_CLASSES = 128, ATOMIC_QUEUES = 1024 };

// ---- A launch ----

typedef struct launch_samples {
  launch_shape shape;
  atomic_uint rarity;
  pthread_mutex_t lock; // Guards the rest.
  line_uses l1;         // Every line, of the first blocks of one multiprocessor.
  line_uses l2;         // A few lines, of every block.
  block_class classes[BLOCK_CLASSES];
  uint64_t atomic_queues[ATOMIC_QUEUES]; // Hundredths of a cycle, by the hash of the address.
  bool ran_out_of_memory;
} launch_samples;

// Both start from zeros.
void samples_open(launch_samples *samples, launch_shape shape);
void samples_free(launch_samples *samples);

// These may be called from any thread. The first empties the lists.
void samples_add_lines(launch_samples *samples, line_uses *l1, line_uses *l2);
void samples_add_block(launch_samples *samples, const block_path *path, uint64_t length,
                       uint64_t work);

#endif
