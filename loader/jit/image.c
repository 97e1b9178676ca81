// The table of images, and the public calls on one.
#include "loader/jit/image.h"

#include "base/error.h"
#include "base/handle.h"
#include "base/mem.h"
#include "base/options.h"
#include "base/shutdown.h"

static handle_table images = HANDLE_TABLE(HANDLE_IMAGE);

static void release_all(void) {
  for (uint64_t bits = handle_next(&images, 0); bits; bits = handle_next(&images, bits))
    ptxvm_image_release((ptxvm_image){bits});
  handle_table_reset(&images);
}

ptxvm_status jit_image_create(jit_record *record, ptxvm_image *image) {
  static shutdown_hook hook = {.run = release_all, .stage = SHUTDOWN_REST};
  shutdown_add(&hook);
  jit_record *owned = mem_dup(record, sizeof *record);
  ptxvm_status status =
      owned ? handle_create(&images, owned, &image->bits) : PTXVM_ERROR_OUT_OF_MEMORY;
  if (status != PTXVM_OK) {
    jit_record_free(record);
    mem_free(owned);
  }
  *record = (jit_record){0};
  return status;
}

ptxvm_status jit_image_copy_record(ptxvm_image image, jit_record *record) {
  const jit_record *owned = handle_pin(&images, image.bits);
  if (!owned) return PTXVM_ERROR_INVALID_HANDLE;
  ptxvm_status status = jit_record_copy(owned, record);
  handle_unpin(&images, image.bits);
  return status;
}

ptxvm_status ptxvm_image_get_info(ptxvm_image image, ptxvm_image_info *info) {
  if (!info) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "info is NULL");
  const jit_record *record = handle_pin(&images, image.bits);
  if (!record) return PTXVM_ERROR_INVALID_HANDLE;
  ptxvm_status status = OPTIONS_WRITE(info, &record->info, ptxvm_image_info, from_cache);
  handle_unpin(&images, image.bits);
  return status;
}

ptxvm_status ptxvm_image_release(ptxvm_image image) {
  jit_record *record = handle_release(&images, image.bits);
  if (!record) return PTXVM_ERROR_INVALID_HANDLE;
  jit_record_free(record);
  mem_free(record);
  return PTXVM_OK;
}
