// Fuzzes the machine with PTX that passes the checker. A kernel may fault or be refused, but it
// must end, say why, and leave the host unharmed.
//
// An input that parses is run as it is. Mutated text seldom does, so any other input is read as a
// list of choices among all the forms of instructions, with the values that they work on.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "tests/ptx/generate.h"
#include "vm/observe/observer.h"

enum { BUFFER_BYTES = 4096, MOST_STEPS = 24, MOST_VARIABLE_BYTES = 1 << 20 };

typedef struct step {
  uint16_t form;
  uint8_t seed, preparation;
} step;

static const ptx_module hopper = {.version = 90, .target = {.sm = 90, .suffix = 'a'}};

// The generator names each register after its type, and takes every address from %u64.
static void prepare(strbuf *text, step chosen) {
  static const uint64_t values[] = {0,          1,          16,         32,        255,
                                    0x7fc00000, 0x80000000, 0xffffffff, INT64_MAX, UINT64_MAX};
  static const char *const changes[] = {
      "mov.u64 %u64, cells;",
      "mov.u64 %u64, tile;",
      "mov.u64 %u64, stack;",
      "cvta.shared.u64 %u64, tile;",
      "cvta.local.u64 %u64, stack;",
      "mov.u32 %u32, %tid.x; mad.wide.u32 %u64, %u32, 16, %u64;",
      "mov.u32 %b32, %tid.x; setp.lt.u32 %pred, %b32, 20;",
      "@%pred",
      "@!%pred",
      "",
  };
  unsigned choice = chosen.preparation % 16;
  if (choice < COUNT_OF(changes)) {
    strbuf_printf(text, "%s ", changes[choice]);
    return;
  }
  static const ptx_type types[] = {PTX_TYPE_B16, PTX_TYPE_B32, PTX_TYPE_B64, PTX_TYPE_U16,
                                   PTX_TYPE_U32, PTX_TYPE_U64, PTX_TYPE_S16, PTX_TYPE_S32,
                                   PTX_TYPE_S64, PTX_TYPE_F32, PTX_TYPE_F64};
  ptx_type type = types[chosen.seed % COUNT_OF(types)];
  uint64_t value = values[chosen.preparation / 16 % COUNT_OF(values)];
  strbuf_printf(text, "mov.b%u %%%s, %" PRIu64 "; ", ptx_type_bits(type), ptx_type_name(type),
                value & UINT64_MAX >> (64 - ptx_type_bits(type)));
}

static ptx_module *generate(const uint8_t *data, size_t size) {
  strbuf text = {0};
  generate_prologue(&text, &hopper);
  strbuf_puts(&text, ".global .align 128 .b8 cells[2048]; .shared .align 128 .b8 tile[2048];\n"
                     ".local .align 16 .b8 stack[64]; mov.u64 %u64, cells;\n");
  for (size_t i = 0; i < min_u64(size / sizeof(step), MOST_STEPS); i++) {
    step chosen;
    memcpy(&chosen, data + i * sizeof chosen, sizeof chosen);
    uint64_t seed = chosen.seed;
    instruction_text line;
    const ptx_form *form = &ptx_forms[chosen.form % ptx_form_count];
    if (!generate_instruction(form, &hopper, MISS_NONE, &seed, &line)) continue;
    prepare(&text, chosen);
    strbuf_printf(&text, "%s\n", line.text);
  }
  strbuf_puts(&text, "}\n");
  ptx_error error;
  ptx_module *module = ptx_parse(text.data, text.length, "generated", &error);
  if (getenv("FUZZ_SHOW")) fprintf(stderr, "%s%s\n", text.data, module ? "" : error.message);
  strbuf_free(&text);
  return module;
}

// Each parameter points to a buffer, and the block's last warp is not full.
static void launch(vm_kernel *kernel, const vm_program_options *where,
                   const vm_observer *observer) {
  static uint64_t parameters[32768 / sizeof(uint64_t)];
  vm_region buffer = {.size = BUFFER_BYTES, .kind = VM_REGION_DEVICE};
  vm_launch launch = {.grid = {2, 1, 1},
                      .block = {observer ? 128 : 72, 1, 1},
                      .dynamic_shared_bytes = 256,
                      .parameters = parameters,
                      .timeout_seconds = 0.02,
                      .observers = {observer}};
  if (vm_memory_allocate(where->memory, &buffer) || vm_heap_create(where, 1 << 16, &launch.heap))
    abort();
  for (size_t i = 0; i < COUNT_OF(parameters); i++) parameters[i] = buffer.address;
  vm_fault fault;
  ptxvm_status status = vm_kernel_launch(kernel, &launch, &fault);
  if ((status == PTXVM_ERROR_FAULT) != (fault.kind != VM_FAULT_NONE)) abort();
  if (status != PTXVM_OK && ptxvm_last_error()->message[0] == '\0') abort();
  vm_heap_destroy(launch.heap);
}

static bool is_small(const ptx_module *module) {
  for (uint32_t i = 0; i < module->variable_count; i++)
    if (module->variables[i]->size > MOST_VARIABLE_BYTES) return false;
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const vm_observer idle;
  setenv("PTXVM_VM_THREADS", "1", true); // So that an input always takes the same paths.
  ptx_error error;
  ptx_module *module = ptx_parse((const char *)data, size, "fuzz", &error);
  if (module == NULL) module = generate(data, size);
  vm_program_options where = {0};
  vm_program *program = NULL;
  if (vm_memory_create(&where.memory) != PTXVM_OK) abort();
  if (module != NULL && is_small(module) && vm_program_load(&where, module, &program) == PTXVM_OK) {
    for (size_t i = 0; i < vm_program_kernel_count(program); i++) {
      launch(vm_program_kernel_at(program, i), &where, NULL);
      launch(vm_program_kernel_at(program, i), &where, &idle);
    }
  }
  vm_program_free(program);
  vm_memory_destroy(where.memory);
  ptx_module_free(module);
  return 0;
}
