#include "ptx/place.h"

#include <fnmatch.h>

#include "base/macros.h"

// How far back an instruction with no line looks for one.
enum { MOST_STEPS_BACK = 256 };

// A toolkit is known by its folder or, as under conda's shared include/, by its headers' names.
bool ptx_file_is_toolkits(const char *name) {
  static const char *const PATTERNS[] = {
      "*__nv_*",
      "/usr/include/*",
      "*/cuda/*include/*",
      "*/cuda-[0-9]*/include/*",
      "*/targets/*-linux/include/*",
      "*/nvidia/cu*/include/*",
      "*/include/cccl/*",
      "*/include/cooperative_groups*",
      "*/include/crt/*",
      "*/include/cub/*",
      "*/include/cuda/*",
      "*/include/cuda_awbarrier*",
      "*/include/cuda_bf16.h*",
      "*/include/cuda_fp[0-9]*",
      "*/include/cuda_pipeline*",
      "*/include/device_*_functions.h*",
      "*/include/sm_[0-9][0-9]_*",
      "*/include/thrust/*",
  };
  for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
    if (fnmatch(PATTERNS[i], name, 0) == 0) return true;
  return false;
}

static bool is_users(const ptx_module *module, const ptx_location *location) {
  const char *name = location->line != 0 ? ptx_file_name(module, location->file) : NULL;
  return location->line != 0 && !(name && ptx_file_is_toolkits(name));
}

ptx_location ptx_users_location(const ptx_module *module, uint32_t location) {
  if (location == 0) return (ptx_location){0};
  for (uint32_t at = location; at != 0; at = module->locations[at].inlined_at)
    if (is_users(module, &module->locations[at])) return module->locations[at];
  return module->locations[location];
}

ptx_place ptx_source_place(const ptx_module *module, const ptx_function *function,
                           const ptx_instruction *instruction) {
  for (int steps = 0; steps < MOST_STEPS_BACK && instruction->location != 0; steps++) {
    const ptx_location location = ptx_users_location(module, instruction->location);
    const char *file = location.line != 0 ? ptx_file_name(module, location.file) : NULL;
    if (file) return (ptx_place){file, location.line};
    if (instruction == function->instructions) break;
    instruction--;
  }
  return (ptx_place){0};
}

ptx_place ptx_best_place(const ptx_module *module, const ptx_function *function,
                         const ptx_instruction *instruction) {
  const uint32_t line = instruction ? instruction->line : function->line;
  if (!instruction && function->instruction_count > 0) instruction = function->instructions;
  const ptx_place place =
      instruction ? ptx_source_place(module, function, instruction) : (ptx_place){0};
  return place.file ? place : (ptx_place){module->name, line};
}

bool ptx_is_file_name(const char *name) { return fnmatch("*.[Pp][Tt][Xx]", name, 0) == 0; }

static bool is_octal(char c) { return c >= '0' && c <= '7'; }

void ptx_unescape(char *text) {
  char *out = text;
  for (const char *in = text; *in; out++) {
    bool is_escape = in[0] == '\\';
    if (is_escape && in[1] >= '0' && in[1] <= '3' && is_octal(in[2]) && is_octal(in[3])) {
      *out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
      in += 4;
    } else {
      in += is_escape && (in[1] == '\\' || in[1] == '"');
      *out = *in++;
    }
  }
  *out = '\0';
}
