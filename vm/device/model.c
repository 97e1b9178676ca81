// The H100's figures are those that one gave. The others are from NVIDIA's data sheets.
#include "vm/device/model.h"

#include "base/error.h"
#include "base/settings.h"
#include "loader/image/arch.h"

#define MACHINE "ptxvm built-in machine"

// clang-format off
static const vm_model models[] = {
    // gpu    name               sm  SMs cluster GiB L2  MHz   MHz   bus   f64
    {"H100",  MACHINE,           90, 132, 16,     0, 50, 1980, 2619, 5120,  2},
    {"L4",    MACHINE " (L4)",   89,  58,  1,    24, 48, 2040, 6251,  192, 64},
    {"A10",   MACHINE " (A10)",  86,  72,  1,    24,  6, 1695, 6251,  384, 64},
    {"A100",  MACHINE " (A100)", 80, 108,  1,    80, 40, 1410, 1593, 5120,  2},
    {"T4",    MACHINE " (T4)",   75,  40,  1,    16,  4, 1590, 5001,  256, 32},
};
// clang-format on

static const vm_model *chosen = models;
static bool is_named;

const vm_model *vm_model_now(void) { return chosen; }

bool vm_model_is_named(void) { return is_named; }

ptxvm_status vm_model_choose(void) {
  const char *name = setting_text("PTXVM_VM_ARCH");
  image_arch arch = {.sm = models[0].sm};
  bool is_gpu = !name || (image_arch_parse(name, &arch) && (!arch.suffix || arch.sm == 90));
  for (size_t i = 0; i < COUNT_OF(models) && is_gpu; i++) {
    if (models[i].sm != arch.sm) continue;
    chosen = &models[i];
    is_named = name != NULL;
    return PTXVM_OK;
  }
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "PTXVM_VM_ARCH must be sm_75, sm_80, sm_86, sm_89 or sm_90, not '%s'", name);
}
