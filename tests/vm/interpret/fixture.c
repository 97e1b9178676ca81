// See fixture.h.
#include "tests/vm/interpret/fixture.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "ptx/link.h"
#include "vm/native/native.h"

ptxvm_status machine_open(machine *m, const char *text, const char *other_text) {
  *m = (machine){0};
  ptx_error error = {0};
  char *linked = NULL;
  if (other_text != NULL) {
    const ptx_link_input inputs[] = {{"a.ptx", text, strlen(text)},
                                     {"b.ptx", other_text, strlen(other_text)}};
    text = linked = ptx_link(inputs, 2, &error);
  }
  if (text != NULL) m->module = ptx_parse(text, strlen(text), "a.ptx", &error);
  mem_free(linked);
  if (m->module == NULL && error.kind == PTX_ERROR_MEMORY) return error_no_memory();
  if (m->module == NULL) return error_set(PTXVM_ERROR_COMPILE, "%s", error.message);
  TRY(vm_memory_create(&m->memory));
  vm_region region = {.size = OUT_WORDS * sizeof(uint32_t), .kind = VM_REGION_MANAGED};
  TRY(vm_memory_allocate(m->memory, &region));
  m->out = vm_host_pointer(region.address);
  const vm_program_options options = {.memory = m->memory};
  TRY(vm_heap_create(&options, 1 << 20, &m->heap));
  return vm_program_load(&options, m->module, &m->program);
}

static void collect(void *user, bool is_error, const char *text, size_t length) {
  if (is_error) strbuf_puts(user, "error: ");
  strbuf_append(user, text, length);
}

ptxvm_status machine_launch(machine *m, vm_launch launch) {
  if (launch.tier == NULL) TRY(vm_native_choose(&launch));
  launch.parameters = &m->out;
  launch.heap = m->heap;
  // Only against a hang: a sanitizer on a busy host is slow.
  if (launch.timeout_seconds == 0) launch.timeout_seconds = 200;
  launch.print = collect;
  launch.print_user = &m->printed;
  return vm_kernel_launch(vm_program_find_kernel(m->program, "k"), &launch, &m->fault);
}

void machine_close(machine *m) {
  vm_heap_destroy(m->heap);
  vm_program_free(m->program);
  vm_memory_destroy(m->memory);
  ptx_module_free(m->module);
  strbuf_free(&m->printed);
  vm_pool_stop();
}
