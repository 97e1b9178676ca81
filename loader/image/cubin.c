// Reads a cubin's functions, their parameters and resources, and its variables.
//
// Each function has a code section. Its other sections (.nv.info.NAME, .nv.shared.NAME,
// .nv.constant0.NAME) name that section in sh_info; the module's .nv.info names its symbol.
#include "loader/image/cubin.h"

#include "base/mem.h"
#include "base/text.h"
#include "loader/image/bytes.h"
#include "loader/image/cubin_addresses.h"
#include "loader/image/cubin_elf.h"
#include "loader/image/cubin_origin.h"
#include <string.h>

enum {
  ATTRIBUTE_MAX_THREADS = 0x05,
  ATTRIBUTE_REQUIRED_THREADS = 0x10,
  ATTRIBUTE_FRAME_SIZE = 0x11,
  ATTRIBUTE_STACK_SIZE = 0x12,
  ATTRIBUTE_PARAM = 0x17,
  ATTRIBUTE_MAX_REGISTERS = 0x1b,
  ATTRIBUTE_REGISTERS = 0x2f,
  ATTRIBUTE_CLUSTER = 0x3d,
  ATTRIBUTE_LARGE_PARAM = 0x45, // for kernels with over 4 KiB of parameters
  ATTRIBUTE_BARRIERS = 0x4c,
  ATTRIBUTE_ANNOTATIONS = 0x55,
};

// An annotation is a kind and an instruction's offset. That has its opcode in its low bits, and the
// width of an access in its tenth byte.
enum {
  ANNOTATION_SIZE = 8,
  ANNOTATION_SPILL = 1,
  INSTRUCTION_SIZE = 16,
  OPCODE_MASK = 0x1ff,
  OPCODE_STL = 0x187,
  WIDTH_BYTE = 9
};

// A parameter's record. In the older one, the size is the top 14 bits of its word.
enum {
  PARAM_ORDINAL = 4,
  PARAM_OFFSET = 6,
  PARAM_SIZE = 8,
  PARAM_RECORD_SIZE = 12,
  PARAM_SIZE_SHIFT = 18
};

enum {
  SYMBOL_IS_KERNEL = 0x10,   // in st_other
  SYMBOL_CUDA_OBJECT = 13,   // the type of a variable in relocatable code
  CODE_REGISTERS_SHIFT = 24, // older toolkits keep the registers in the code section's sh_info
  CODE_BARRIERS_SHIFT = 20,  // and the barriers in its sh_flags
  CODE_BARRIERS_MASK = 0x1f,
  UNLIMITED_REGISTERS = 255,
  RESERVED_SHARED_BYTES = 1024,
  FIRST_SM_THAT_COUNTS_RESERVED = 90,
};

typedef struct reader {
  cubin_elf elf;
  cubin *module;
  cubin_function **function_of_section; // NULL where a section holds no function's code
  size_t params_used;
  image_fault *fault;
} reader;

// Functions that were merged into a kernel's section are named "$kernel$function".
static bool defines_function(const cubin_symbol *symbol) {
  return symbol->type == STT_FUNC && symbol->section != SHN_UNDEF &&
         ((symbol->other & SYMBOL_IS_KERNEL) || symbol->name[0] != '$');
}

static void add_function(reader *in, uint32_t symbol_index) {
  const cubin_symbol *symbol = &in->elf.symbols[symbol_index];
  const GElf_Shdr *code = &in->elf.file.sections[symbol->section].header;
  cubin_function **slot = &in->function_of_section[symbol->section];
  bool is_kernel = (symbol->other & SYMBOL_IS_KERNEL) != 0;
  if (*slot && ((*slot)->is_kernel || !is_kernel)) return;
  if (!*slot) *slot = &in->module->functions[in->module->function_count++];
  **slot = (cubin_function){
      .name = symbol->name,
      .is_kernel = is_kernel,
      .symbol_index = symbol_index,
      .registers = code->sh_info >> CODE_REGISTERS_SHIFT,
      .barriers = (code->sh_flags >> CODE_BARRIERS_SHIFT) & CODE_BARRIERS_MASK,
      .code = code->sh_type == SHT_PROGBITS ? in->elf.bytes + code->sh_offset : NULL,
      .code_bytes = code->sh_size,
  };
}

static void add_variable(reader *in, const cubin_symbol *symbol) {
  const char *section = in->elf.file.sections[symbol->section].name;
  bool constant = strcmp(section, ".nv.constant3") == 0;
  if (!constant && !text_starts_with(section, ".nv.global")) return;
  in->module->variables[in->module->variable_count++] =
      (cubin_variable){.name = symbol->name,
                       .space = constant ? CUBIN_CONSTANT : CUBIN_GLOBAL,
                       .size = symbol->size,
                       .initializer = cubin_symbol_bytes(&in->elf, symbol)};
}

static bool read_symbols(reader *in) {
  // Symbols that all share one long name, or one stretch of code, would make callers do quadratic
  // work.
  uint64_t claimed_bytes = 0;
  for (uint32_t i = 0; i < in->elf.symbol_count; i++) {
    const cubin_symbol *symbol = &in->elf.symbols[i];
    if (defines_function(symbol))
      add_function(in, i);
    else if (symbol->type == STT_OBJECT || symbol->type == SYMBOL_CUDA_OBJECT)
      add_variable(in, symbol);
    else
      continue;
    claimed_bytes += strlen(symbol->name);
    if (claimed_bytes > in->elf.size)
      return image_damaged(in->fault, in->elf.file.header.e_shoff, "the symbols' names overlap");
  }
  for (size_t i = 0; i < in->module->function_count; i++) {
    if (in->module->functions[i].code) claimed_bytes += in->module->functions[i].code_bytes;
    if (claimed_bytes > in->elf.size)
      return image_damaged(in->fault, in->elf.file.header.e_shoff, "the functions' code overlaps");
  }
  return true;
}

static bool is_param(const cubin_attribute *attribute) {
  return (attribute->code == ATTRIBUTE_PARAM || attribute->code == ATTRIBUTE_LARGE_PARAM) &&
         attribute->size >= PARAM_RECORD_SIZE;
}

static uint32_t count_params(const cubin_elf *elf, const elf_section *section) {
  uint32_t count = 0;
  cubin_attribute attribute;
  for (uint64_t position = 0; cubin_next_attribute(elf, section, &position, &attribute);) {
    if (is_param(&attribute)) count++;
  }
  return count;
}

static bool read_param(reader *in, const cubin_attribute *attribute, cubin_param *params,
                       uint32_t count) {
  uint32_t ordinal = bytes_u16(attribute->data + PARAM_ORDINAL);
  if (ordinal >= count || params[ordinal].size != 0)
    return image_damaged(in->fault, attribute->offset, "a kernel's parameter %u is out of place",
                         ordinal);
  const uint8_t *size = attribute->data + PARAM_SIZE;
  params[ordinal] = (cubin_param){
      .offset = bytes_u16(attribute->data + PARAM_OFFSET),
      .size = attribute->code == ATTRIBUTE_PARAM ? bytes_u32(size) >> PARAM_SIZE_SHIFT
                                                 : bytes_u16(size),
  };
  return true;
}

static void read_shape(const cubin_attribute *attribute, uint32_t shape[3]) {
  if (attribute->size < 3 * sizeof(uint32_t)) return;
  for (size_t axis = 0; axis < 3; axis++)
    shape[axis] = bytes_u32(attribute->data + axis * sizeof(uint32_t));
}

static void count_spills(const cubin_attribute *attribute, cubin_function *function) {
  static const uint8_t widths[8] = {1, 1, 2, 2, 4, 8, 16, 16};
  for (size_t at = 0; function->code && at + ANNOTATION_SIZE <= attribute->size;
       at += ANNOTATION_SIZE) {
    uint64_t offset = bytes_u32(attribute->data + at + sizeof(uint32_t));
    if (bytes_u32(attribute->data + at) != ANNOTATION_SPILL ||
        offset + INSTRUCTION_SIZE > function->code_bytes)
      continue;
    const uint8_t *instruction = function->code + offset;
    if ((bytes_u16(instruction) & OPCODE_MASK) == OPCODE_STL)
      function->spill_bytes += widths[(instruction[WIDTH_BYTE] >> 1) % COUNT_OF(widths)];
  }
}

static void apply_attribute(const cubin_attribute *attribute, cubin_function *function) {
  switch (attribute->code) {
  case ATTRIBUTE_MAX_THREADS: read_shape(attribute, function->max_threads); break;
  case ATTRIBUTE_REQUIRED_THREADS: read_shape(attribute, function->required_threads); break;
  case ATTRIBUTE_CLUSTER: read_shape(attribute, function->cluster); break;
  case ATTRIBUTE_BARRIERS: function->barriers = attribute->value; break;
  case ATTRIBUTE_ANNOTATIONS: count_spills(attribute, function); break;
  case ATTRIBUTE_MAX_REGISTERS:
    function->max_registers = attribute->value < UNLIMITED_REGISTERS ? attribute->value : 0;
    break;
  default: break;
  }
}

static bool read_function_info(reader *in, const elf_section *section, cubin_function *function) {
  cubin_param *params = in->module->param_storage + in->params_used;
  function->params = params;
  function->param_count = count_params(&in->elf, section);
  in->params_used += function->param_count;
  cubin_attribute attribute;
  for (uint64_t position = 0; cubin_next_attribute(&in->elf, section, &position, &attribute);) {
    if (is_param(&attribute) && !read_param(in, &attribute, params, function->param_count))
      return false;
    apply_attribute(&attribute, function);
  }
  return true;
}

// The function that a module-wide record is about: its data is a symbol and a value.
static cubin_function *subject_of(const reader *in, const cubin_attribute *attribute) {
  if (attribute->size != 2 * sizeof(uint32_t)) return NULL;
  uint32_t symbol = bytes_u32(attribute->data);
  if (symbol >= in->elf.symbol_count) return NULL;
  cubin_function *function = in->function_of_section[in->elf.symbols[symbol].section];
  return function && function->symbol_index == symbol ? function : NULL;
}

// A device function has just its frame. A kernel has a total with its callees, once it is linked.
static void apply_frame_size(const cubin *module, cubin_function *function, uint32_t size) {
  if (!function->is_kernel)
    function->stack_bytes = size;
  else if (module->relocatable && size > 0 && function->stack_bytes == 0)
    function->stack_bytes = CUBIN_STACK_UNKNOWN;
}

static void read_module_info(const reader *in, const elf_section *section) {
  cubin_attribute attribute;
  for (uint64_t position = 0; cubin_next_attribute(&in->elf, section, &position, &attribute);) {
    cubin_function *function = subject_of(in, &attribute);
    if (!function) continue;
    uint32_t value = bytes_u32(attribute.data + sizeof(uint32_t));
    if (attribute.code == ATTRIBUTE_REGISTERS) function->registers = value;
    if (attribute.code == ATTRIBUTE_STACK_SIZE) function->stack_bytes = value;
    if (attribute.code == ATTRIBUTE_FRAME_SIZE) apply_frame_size(in->module, function, value);
  }
}

static void count_function_memory(const cubin *module, const elf_section *section,
                                  cubin_function *function) {
  uint64_t size = section->header.sh_size;
  if (text_starts_with(section->name, ".nv.shared.")) {
    function->shared_bytes = size;
    if (module->arch.sm >= FIRST_SM_THAT_COUNTS_RESERVED && !module->relocatable &&
        size >= RESERVED_SHARED_BYTES)
      function->reserved_shared_bytes = RESERVED_SHARED_BYTES;
  } else if (text_starts_with(section->name, ".nv.local.")) {
    function->local_bytes = size;
  } else if (text_starts_with(section->name, ".nv.constant0.")) {
    function->constant_bytes = size;
  } else if (text_starts_with(section->name, ".nv.constant")) {
    function->other_constant_bytes += size;
  }
}

static bool read_section(reader *in, const elf_section *section) {
  uint32_t owner = section->header.sh_info;
  cubin_function *function =
      owner != 0 && owner < in->elf.file.section_count ? in->function_of_section[owner] : NULL;
  if (section->header.sh_type == CUBIN_SHT_INFO) {
    if (function) return read_function_info(in, section, function);
    if (owner == 0) read_module_info(in, section);
  } else if (function) {
    count_function_memory(in->module, section, function);
  } else if (text_starts_with(section->name, ".nv.global")) {
    in->module->global_bytes += section->header.sh_size;
  } else if (strcmp(section->name, ".nv.constant3") == 0) {
    in->module->constant_bytes += section->header.sh_size;
  }
  return true;
}

static bool allocate_tables(reader *in) {
  const cubin_elf *elf = &in->elf;
  size_t function_count = 0;
  for (size_t i = 0; i < elf->symbol_count; i++)
    function_count += defines_function(&elf->symbols[i]);
  size_t param_count = 0;
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const elf_section *section = &elf->file.sections[i];
    if (section->header.sh_type == CUBIN_SHT_INFO) param_count += count_params(elf, section);
  }
  cubin *module = in->module;
  in->function_of_section = mem_calloc(elf->file.section_count, sizeof(cubin_function *));
  module->functions = mem_calloc(function_count + 1, sizeof *module->functions);
  module->variables = mem_calloc(elf->symbol_count - function_count + 1, sizeof *module->variables);
  module->param_storage = mem_calloc(param_count + 1, sizeof *module->param_storage);
  if (in->function_of_section && module->functions && module->variables && module->param_storage)
    return true;
  return image_no_memory(in->fault);
}

static bool read_module(reader *in) {
  cubin_read_origin(&in->elf, in->module);
  if (!allocate_tables(in) || !read_symbols(in)) return false;
  for (size_t i = 0; i < in->elf.file.section_count; i++) {
    if (!read_section(in, &in->elf.file.sections[i])) return false;
  }
  return cubin_mark_addresses(&in->elf, in->module) || image_no_memory(in->fault);
}

bool cubin_read(const void *bytes, size_t size, cubin *out, image_fault *fault) {
  *out = (cubin){0};
  reader in = {.module = out, .fault = fault};
  bool read = cubin_elf_read(bytes, size, &in.elf, fault) && read_module(&in);
  mem_free((void *)in.function_of_section);
  cubin_elf_free(&in.elf);
  if (!read) cubin_free(out);
  return read;
}

void cubin_free(cubin *module) {
  mem_free(module->functions);
  mem_free(module->variables);
  mem_free(module->param_storage);
  *module = (cubin){0};
}
