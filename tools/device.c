// Opens the device that the user chose, and tells them when that is not a GPU.
#include "tools/device.h"

#include <string.h>

#include "base/error.h"
#include "base/settings.h"
#include "tools/cli.h"

void cli_announce_device(const ptxvm_device_info *device) {
  const char *chosen = setting_text("PTXVM_DEVICE");
  if (device->is_vm && (!chosen || strcmp(chosen, "auto") == 0))
    cli_note("no GPU found; running on the built-in PTX machine (vm)");
}

ptxvm_status cli_open_context(ptxvm_context *context, const ptxvm_device_info **device) {
  const ptxvm_context_info *info;
  TRY(ptxvm_context_create(NULL, context));
  TRY(ptxvm_context_get_info(*context, &info));
  cli_announce_device(info->device);
  if (device) *device = info->device;
  return PTXVM_OK;
}
