// ptxvm devices: lists the GPUs and the built-in machine.
#include <jansson.h>
#include <ptxvm/driver.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"
#include "tools/cli.h"
#include "tools/table.h"

typedef struct device_list {
  const ptxvm_device_info **items;
  size_t count;
  size_t capacity;
  const ptxvm_device_info *chosen; // What the other commands would use, or NULL.
} device_list;

static ptxvm_status add_kind(device_list *list, const char *kind) {
  int count = 0;
  TRY(ptxvm_device_count(kind, &count));
  TRY(mem_reserve((void *)&list->items, &list->capacity, list->count + count,
                  sizeof(const ptxvm_device_info *)));
  for (int ordinal = 0; ordinal < count; ordinal++) {
    char id[32];
    (void)snprintf(id, sizeof id, "%s:%d", kind, ordinal);
    TRY(ptxvm_device_get_info(id, &list->items[list->count]));
    list->count++;
  }
  return PTXVM_OK;
}

static void add_bytes_cell(table *rows, uint64_t bytes) {
  strbuf text = {0};
  text_append_bytes(&text, bytes);
  table_cell(rows, "%s", strbuf_text(&text));
  strbuf_free(&text);
}

static ptxvm_status print_table(const device_list *list) {
  table rows = {.align = "lllrrrll"};
  table_heading(&rows, "device|name|arch|SMs|memory|shared/block|CUDA|default");
  for (size_t i = 0; i < list->count; i++) {
    const ptxvm_device_info *device = list->items[i];
    table_cell(&rows, "%s", device->id);
    table_cell(&rows, "%s", device->name);
    table_cell(&rows, "%s", device->arch);
    table_cell(&rows, "%u", device->multiprocessors);
    add_bytes_cell(&rows, device->memory_bytes);
    add_bytes_cell(&rows, device->max_shared_bytes_per_block);
    table_cell(&rows, "%d.%d", device->driver_version / 1000, device->driver_version % 1000 / 10);
    table_cell(&rows, "%s", device == list->chosen ? "yes" : "no");
  }
  return table_print(&rows, stdout);
}

static json_t *extent_as_json(ptxvm_dim3 extent) {
  return json_pack("[III]", (json_int_t)extent.x, (json_int_t)extent.y, (json_int_t)extent.z);
}

static json_t *device_as_json(const ptxvm_device_info *device, bool is_default) {
  char uuid[2 * sizeof device->uuid + 1];
  for (size_t i = 0; i < sizeof device->uuid; i++)
    (void)snprintf(uuid + 2 * i, 3, "%02x", device->uuid[i]);
  // clang-format off
  return json_pack("{ss ss ss sb sb ss si sI si si si si si si si so so sb sb sb sb}",
      "id", device->id,
      "name", device->name,
      "arch", device->arch,
      "is_vm", device->is_vm,
      "is_default", is_default,
      "uuid", uuid,
      "driver_version", device->driver_version,
      "memory_bytes", (json_int_t)device->memory_bytes,
      "l2_cache_bytes", device->l2_cache_bytes,
      "multiprocessors", device->multiprocessors,
      "warp_size", device->warp_size,
      "max_threads_per_block", device->max_threads_per_block,
      "max_threads_per_multiprocessor", device->max_threads_per_multiprocessor,
      "max_shared_bytes_per_block", device->max_shared_bytes_per_block,
      "shared_bytes_per_multiprocessor", device->shared_bytes_per_multiprocessor,
      "max_block", extent_as_json(device->max_block),
      "max_grid", extent_as_json(device->max_grid),
      "has_cooperative_launch", device->has_cooperative_launch,
      "has_cluster_launch", device->has_cluster_launch,
      "has_managed_memory", device->has_managed_memory,
      "has_memory_pools", device->has_memory_pools);
  // clang-format on
}

static ptxvm_status print_json(const device_list *list) {
  json_t *devices = json_array();
  bool complete = true;
  for (size_t i = 0; i < list->count; i++) {
    json_t *device = device_as_json(list->items[i], list->items[i] == list->chosen);
    complete &= json_array_append_new(devices, device) == 0;
  }
  json_t *root = json_pack("{so}", "devices", devices);
  char *text = complete ? json_dumps(root, JSON_INDENT(2)) : NULL;
  json_decref(root);
  if (!text) return error_no_memory();
  puts(text);
  free(text);
  return PTXVM_OK;
}

// A broken driver, or a --device that does not exist, fails the command but hides no other device.
static int run(const cli_args *args) {
  device_list list = {0};
  int code = cli_report(add_kind(&list, "gpu"));
  ptxvm_status chosen = ptxvm_device_get_info(NULL, &list.chosen);
  if (code == CLI_OK) code = cli_report(chosen);
  ptxvm_status status = add_kind(&list, "vm");
  if (status == PTXVM_OK) status = cli_flag(args, "json") ? print_json(&list) : print_table(&list);
  mem_free((void *)list.items);
  return status == PTXVM_OK ? code : cli_report(status);
}

static const cli_option options[] = {
    {.name = "json", .help = "print JSON, with every limit and feature"},
    {0},
};

const cli_command devices_command = {
    .name = "devices",
    .synopsis = "[--json]",
    .summary = "list the GPUs and the built-in machine",
    .description = "The first column is what --device and PTXVM_DEVICE take. The last says which\n"
                   "device the other commands would use.\n",
    .options = options,
    .run = run,
};
