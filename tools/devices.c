// ptxvm devices: lists the GPUs and the built-in machine.
#include <ptxvm/driver.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mem.h"
#include "tools/cli.h"
#include "tools/table.h"
#include "vm/native/native.h"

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
  TRY(table_print(&rows, stdout));
  strbuf means = {0};
  strbuf line = {0};
  bool is_native = vm_native_describe(&means);
  strbuf_puts(&line, is_native
                         ? "\nThe machine's tiers are the interpreter and native code: "
                         : "\nThe machine's only tier is the interpreter, with no native code: ");
  text_append_printable(&line, strbuf_text(&means));
  strbuf_free(&means);
  return cli_print_line(&line);
}

static void put_device(strbuf *out, const ptxvm_device_info *device, bool is_default) {
  char uuid[2 * sizeof device->uuid + 1];
  for (size_t i = 0; i < sizeof device->uuid; i++)
    (void)snprintf(uuid + 2 * i, 3, "%02x", device->uuid[i]);
  json_new_line(out, 2);
  json_open(out, NULL, '{');
#define PUT(kind, field) (json_new_line(out, 4), json_put_##kind(out, #field, device->field))
  PUT(text, id);
  PUT(text, name);
  PUT(text, arch);
  PUT(flag, is_vm);
  json_put_flag(out, "is_default", is_default);
  json_put_text(out, "uuid", uuid);
  PUT(i64, driver_version);
  PUT(u64, memory_bytes);
  PUT(u64, l2_cache_bytes);
  PUT(u64, multiprocessors);
  PUT(u64, warp_size);
  PUT(u64, max_threads_per_block);
  PUT(u64, max_threads_per_multiprocessor);
  PUT(u64, max_shared_bytes_per_block);
  PUT(u64, shared_bytes_per_multiprocessor);
  PUT(dim3, max_block);
  PUT(dim3, max_grid);
  PUT(flag, has_cooperative_launch);
  PUT(flag, has_cluster_launch);
  PUT(flag, has_managed_memory);
  PUT(flag, has_memory_pools);
#undef PUT
  json_close(out, '}');
}

static ptxvm_status print_json(const device_list *list) {
  strbuf out = {0};
  json_open(&out, NULL, '{');
  json_open(&out, "devices", '[');
  for (size_t i = 0; i < list->count; i++)
    put_device(&out, list->items[i], list->items[i] == list->chosen);
  json_close(&out, ']');
  strbuf means = {0};
  json_new_line(&out, 1);
  json_put_text(&out, "tier", vm_native_describe(&means) ? "native" : "interpret");
  json_put_text(&out, "tier_detail", strbuf_text(&means));
  json_close(&out, '}');
  strbuf_free(&means);
  return cli_print_line(&out);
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
