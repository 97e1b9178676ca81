// A table from generated source to kernel, attached to each context.
#include "runtime/kernels/specialised.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"

typedef struct known_kernel {
  UT_hash_handle hh;
  ptxvm_function function;
  char source[];
} known_kernel;

typedef struct kernel_table {
  pthread_mutex_t lock;
  known_kernel *kernels;
} kernel_table;

static ptxvm_status create_table(ptxvm_context context, void **data) {
  (void)context;
  kernel_table *table = mem_calloc(1, sizeof *table);
  if (!table) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&table->lock, NULL);
  *data = table;
  return PTXVM_OK;
}

static void destroy_table(void *data) {
  kernel_table *table = data;
  known_kernel *kernel = table->kernels;
  HASH_CLEAR(hh, table->kernels);
  while (kernel) {
    known_kernel *next = kernel->hh.next;
    mem_free(kernel);
    kernel = next;
  }
  pthread_mutex_destroy(&table->lock);
  mem_free(table);
}

static const ptxvm_attachment_type table_type = {.create = create_table, .destroy = destroy_table};

static bool recall(kernel_table *table, const char *source, ptxvm_function *function) {
  known_kernel *kernel;
  size_t length = strlen(source);
  pthread_mutex_lock(&table->lock);
  HASH_FIND(hh, table->kernels, source, length, kernel);
  pthread_mutex_unlock(&table->lock);
  if (kernel) *function = kernel->function;
  return kernel != NULL;
}

// Threads that compiled the same source at once each add an entry, and either serves.
static ptxvm_status remember(kernel_table *table, const char *source, ptxvm_function function) {
  size_t length = strlen(source);
  known_kernel *kernel = mem_calloc(1, sizeof *kernel + length + 1);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  kernel->function = function;
  memcpy(kernel->source, source, length + 1);
  pthread_mutex_lock(&table->lock);
  HASH_ADD_KEYPTR(hh, table->kernels, kernel->source, length, kernel);
  bool added = HASH_ADDED(kernel);
  pthread_mutex_unlock(&table->lock);
  if (added) return PTXVM_OK;
  mem_free(kernel);
  return PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status specialised_kernel(ptxvm_context context, const kernel_family *family,
                                const char *source, ptxvm_function *function) {
  void *table;
  TRY(ptxvm_context_get_attachment(context, &table_type, &table));
  if (recall(table, source, function)) return PTXVM_OK;
  const ptxvm_compile_options options = {
      .file_name = family->file_name,
      .headers = family->headers,
      .header_count = family->header_count,
  };
  TRY(ptxvm_function_compile(context, source, family->kernel, &options, function));
  return remember(table, source, *function);
}
