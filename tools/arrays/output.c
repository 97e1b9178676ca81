// Sends an output's elements to its file, or gathers them for a picture.
#include "tools/arrays/output.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/arrays/picture.h"

ptxvm_status array_output_open(array_output *output) {
  if (!picture_is_named(output->path))
    return npy_create(&output->file, output->path, &output->header, &output->data_offset);
  TRY(picture_check(output->path, &output->header));
  output->pixels = mem_calloc(npy_count(&output->header), npy_element_size(&output->header));
  return output->pixels ? output_open(&output->file, output->path) : PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status array_output_write(array_output *output, uint64_t first, uint64_t count,
                                const char *data) {
  const size_t size = npy_element_size(&output->header);
  if (array_output_is_stream(output)) return output_write(&output->file, data, count * size);
  if (!output->pixels)
    return output_write_at(&output->file, data, count * size, output->data_offset + first * size);
  memcpy(output->pixels + first * size, data, count * size);
  return PTXVM_OK;
}

ptxvm_status array_output_finish(array_output *output) {
  if (!output->pixels) return PTXVM_OK;
  npy_make_native(&output->header, output->pixels, npy_count(&output->header));
  return picture_write(&output->file, &output->header, output->pixels,
                       output->is_deep || output->header.dtype == PTXVM_DTYPE_U16);
}

void array_output_close(array_output *output) {
  output_discard(&output->file);
  mem_free(output->pixels);
  output->pixels = NULL;
}
