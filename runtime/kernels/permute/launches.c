// Plans and compiles a permute, and keeps the result in a table attached to the context.
#include "runtime/kernels/permute/launches.h"

#include <pthread.h>

#include "base/error.h"
#include "base/hash.h"
#include "runtime/kernels/permute/plan.h"
#include "runtime/kernels/permute/sources.h"
#include "runtime/kernels/specialised.h"

enum { MOST_LAUNCHES = 1024 }; // then the oldest goes; its kernel stays compiled

typedef struct {
  UT_hash_handle hh;
  permute_problem problem;
  permute_launch launch;
  bool provisional; // to be replaced by a tiled kernel if it is wanted again
} known_launch;

typedef struct {
  pthread_mutex_t lock;
  known_launch *launches;
  permute_device device;
} launch_table;

static const ptxvm_header sources[] = {
    {"arguments.h", embedded_arguments_h}, {"elements.cu", embedded_elements_cu},
    {"load.cuh", embedded_load_cuh},       {"store.cuh", embedded_store_cuh},
    {"tiles.cu", embedded_tiles_cu},       {"walk.cuh", embedded_walk_cuh},
};
static const kernel_family tiles = {"permute_tiles", "permute.cu", sources, COUNT_OF(sources)};
static const kernel_family elements = {"permute_elements", "permute.cu", sources,
                                       COUNT_OF(sources)};
static const char elements_source[] = "#include \"arguments.h\"\n#include \"elements.cu\"\n";

static ptxvm_status create_table(ptxvm_context context, void **data) {
  const ptxvm_context_info *info;
  TRY(ptxvm_context_get_info(context, &info));
  launch_table *table = mem_calloc(1, sizeof *table);
  if (!table) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&table->lock, NULL);
  table->device = (permute_device){
      .multiprocessors = (int)info->device->multiprocessors,
      .threads_per_multiprocessor = (int)info->device->max_threads_per_multiprocessor,
      .shared_per_multiprocessor = (int)info->device->shared_bytes_per_multiprocessor,
      .shared_per_block = (int)info->device->max_shared_bytes_per_block,
  };
  *data = table;
  return PTXVM_OK;
}

static void forget_oldest(launch_table *table) {
  known_launch *oldest = table->launches;
  HASH_DEL(table->launches, oldest);
  mem_free(oldest);
}

static void destroy_table(void *data) {
  launch_table *table = data;
  while (table->launches) forget_oldest(table);
  pthread_mutex_destroy(&table->lock);
  mem_free(table);
}

static const ptxvm_attachment_type table_type = {.create = create_table, .destroy = destroy_table};

typedef enum { UNKNOWN, PROVISIONAL, SETTLED } familiarity;

static familiarity recall(launch_table *table, const permute_problem *problem,
                          permute_launch *launch) {
  familiarity result = UNKNOWN;
  known_launch *known;
  pthread_mutex_lock(&table->lock);
  HASH_FIND(hh, table->launches, problem, sizeof *problem, known);
  if (known) {
    *launch = known->launch;
    result = known->provisional ? PROVISIONAL : SETTLED;
  }
  pthread_mutex_unlock(&table->lock);
  return result;
}

// The problem's entry, added if need be, or NULL if memory ran out. The caller holds the lock.
static known_launch *entry_for(launch_table *table, const permute_problem *problem) {
  known_launch *known;
  HASH_FIND(hh, table->launches, problem, sizeof *problem, known);
  if (known) return known;
  if (HASH_COUNT(table->launches) == MOST_LAUNCHES) forget_oldest(table);
  known = mem_calloc(1, sizeof *known);
  if (!known) return NULL;
  known->problem = *problem;
  HASH_ADD(hh, table->launches, problem, sizeof *problem, known);
  if (HASH_ADDED(known)) return known;
  mem_free(known);
  return NULL;
}

static ptxvm_status remember(launch_table *table, const permute_problem *problem,
                             const permute_launch *launch, bool provisional) {
  pthread_mutex_lock(&table->lock);
  known_launch *known = entry_for(table, problem);
  if (known) {
    known->launch = *launch;
    known->provisional = provisional;
  }
  pthread_mutex_unlock(&table->lock);
  return known ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status prepare(ptxvm_context context, const permute_device *device,
                            const permute_problem *problem, bool tiled, permute_launch *launch) {
  permute_plan plan;
  ptxvm_function function;
  if (tiled) {
    if (!permute_plan_tiles(&plan, problem, device))
      return error_set(PTXVM_ERROR_LIMIT, "the array has more tiles than a grid has blocks");
    char source[PERMUTE_SOURCE_SIZE];
    permute_plan_source(&plan, problem, source);
    TRY(specialised_kernel(context, &tiles, source, &function));
  } else {
    permute_plan_elements(&plan, problem);
    TRY(specialised_kernel(context, &elements, elements_source, &function));
  }
  *launch = (permute_launch){
      .function = function,
      .options = {.grid = {.x = plan.blocks},
                  .block = {.x = (uint32_t)plan.threads},
                  .shared_bytes = (size_t)plan.tile.shared_bytes},
      .arguments = plan.arguments,
      .takes_arguments = !plan.launch_bound,
  };
  return PTXVM_OK;
}

ptxvm_status permute_find_launch(ptxvm_context context, const permute_problem *problem,
                                 permute_launch *launch) {
  void *attachment;
  TRY(ptxvm_context_get_attachment(context, &table_type, &attachment));
  launch_table *table = attachment;
  const familiarity seen = recall(table, problem, launch);
  if (seen == SETTLED) return PTXVM_OK;
  const int64_t bytes = permute_element_count(problem) * problem->element_bytes;
  const bool tiled = seen == PROVISIONAL || bytes >= PERMUTE_TILED_AT_ONCE_BYTES;
  TRY(prepare(context, &table->device, problem, tiled, launch));
  return remember(table, problem, launch, !tiled && bytes >= PERMUTE_TILED_ON_REUSE_BYTES);
}
