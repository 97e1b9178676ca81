// Estimates the time of a tile of tables.cu, as a multiple of a copy's and less a constant. The
// weights are fitted as permute/cost.h's are.
#ifndef RUNTIME_KERNELS_PERMUTE_TABLES_COST_H
#define RUNTIME_KERNELS_PERMUTE_TABLES_COST_H

#include "runtime/kernels/permute/tables/plan.h"

// For arrays that stream through L2. Each is for one byte.
typedef enum {
  STREAM_SOURCE_ROWS,      // each costs the lines at its ends
  STREAM_LOOSE_ENDS,       // target rows that end inside a sector
  STREAM_HALO,             // bytes that two tiles load
  STREAM_STORES,           // the pieces of rows that a warp stores
  STREAM_ISSUE,            // instructions, squared
  STREAM_ISSUE_PER_THREAD, // the same, where few threads are resident
  STREAM_SERIAL_GATHERS,   // and where few of them have rows
  STREAM_BANKS,            // passes of shared memory, squared
  STREAM_BANKS_PER_BLOCK,  // and with few blocks to load meanwhile
  STREAM_BANKS_OVER,       // and beyond what there is time for
  STREAM_STARVATION,       // too few bytes in flight
  STREAM_RESIDENT_KIB,     // or so many that neighbours are far apart in time
  STREAM_NEAR_SOURCE_RUNS, // of the tiles that L2 holds together
  STREAM_NEAR_SCATTER,     // of their writes
  STREAM_FAR_HALO,         // that L2 no longer holds
  STREAM_FAR_SOURCE_ENDS,  // of runs, whose lines L2 drops before the next run wants them
  STREAM_FAR_TARGET_ENDS,  // and whose sectors' two parts do not meet there
  STREAM_TERMS,
} stream_term;

// For arrays that L2 may hold. Each is the work of the busiest multiprocessor, or of the device.
typedef enum {
  CACHED_LISTS,         // instructions: to list rows and columns, ...
  CACHED_LOADS,         // ... to load, ...
  CACHED_GATHERS,       // ... to store whole sectors, ...
  CACHED_ENDS,          // ... and the rest, ...
  CACHED_STARTS,        // ... and to start a warp
  CACHED_BANKS,         // passes of shared memory
  CACHED_SERIAL_STORES, // instructions that one thread runs after its loads, ...
  CACHED_SERIAL_DIGITS, // ... and digits that it finds
  CACHED_FIRST_BYTES,   // that are loaded before any are stored
  CACHED_SOURCE_ROWS,   // as for a stream
  CACHED_LOOSE_ENDS,    // likewise
  CACHED_HALO,          // likewise
  CACHED_STORES,        // likewise
  CACHED_TERMS,
} cached_term;

enum { TABLE_TERMS = STREAM_TERMS + CACHED_TERMS };

// Fills in both kinds of term in order, one of them with zeros, and returns their weighted sum.
double table_cost(const table_tile *tile, const permute_problem *problem,
                  const permute_device *device, double terms[TABLE_TERMS]);

bool table_is_cached(const permute_problem *problem);

#endif
