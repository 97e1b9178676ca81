// Names GPU architectures, and holds NVIDIA's rules for which GPU runs which code.
#include "loader/image/arch.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { SM_MIN = 10, SM_MAX = 999 };

image_arch_name image_arch_format(image_arch arch) {
  image_arch_name name;
  const char suffix[] = {arch.suffix, '\0'};
  snprintf(name.text, sizeof name.text, "sm_%u%s", arch.sm, suffix);
  return name;
}

static const char *skip_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

bool image_arch_parse(const char *text, image_arch *arch) {
  const char *at = skip_prefix(skip_prefix(text, "sm_"), "compute_");
  unsigned sm = 0;
  while (isdigit((unsigned char)*at) && sm <= SM_MAX) sm = sm * 10 + (unsigned)(*at++ - '0');
  if (at[0] == '.' && isdigit((unsigned char)at[1])) {
    sm = sm * 10 + (unsigned)(at[1] - '0');
    at += 2;
  }
  char suffix = '\0';
  if (*at == 'a' || *at == 'f') suffix = *at++;
  if (*at != '\0' || sm < SM_MIN || sm > SM_MAX) return false;
  *arch = (image_arch){.sm = sm, .suffix = suffix};
  return true;
}

// CUDA 13 renamed sm_101 to sm_110.
static unsigned current_number(unsigned sm) { return sm == 101 ? 110 : sm; }

static bool is_same_gpu(unsigned built, unsigned sm) {
  return current_number(built) == current_number(sm);
}

static bool is_same_or_later_in_family(unsigned built, unsigned sm) {
  return current_number(built) / 10 == current_number(sm) / 10 &&
         current_number(built) <= current_number(sm);
}

// Machine code for a system on a chip carries no promise for later GPUs.
static bool is_tegra(unsigned sm) {
  return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88;
}

bool image_cubin_runs_on(image_arch arch, unsigned sm) {
  if (arch.suffix == 'a' || is_tegra(arch.sm)) return is_same_gpu(arch.sm, sm);
  return is_same_or_later_in_family(arch.sm, sm);
}

bool image_ptx_runs_on(image_arch arch, unsigned sm) {
  if (arch.suffix == 'a') return is_same_gpu(arch.sm, sm);
  if (arch.suffix == 'f') return is_same_or_later_in_family(arch.sm, sm);
  return arch.sm <= sm;
}
