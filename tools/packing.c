#include "tools/packing.h"

#include "base/error.h"
#include "loader/image/fatbin_write.h"

void packing_add(packing *all, const char *arch, const void *cubin, size_t size, const char *ptx) {
  image_arch parsed = {0};
  image_arch_parse(arch, &parsed);
  fatbin_append(&all->fatbin, IMAGE_CUBIN, parsed, cubin, size);
  if (!ptx || parsed.sm < all->ptx_arch.sm) return;
  all->ptx_arch = parsed;
  strbuf_clear(&all->ptx);
  strbuf_puts(&all->ptx, ptx);
}

ptxvm_status packing_finish(packing *all) {
  TRY(strbuf_status(&all->ptx));
  if (all->ptx.length > 0)
    fatbin_append(&all->fatbin, IMAGE_PTX, all->ptx_arch, all->ptx.data, all->ptx.length);
  return strbuf_status(&all->fatbin);
}

void packing_free(packing *all) {
  strbuf_free(&all->fatbin);
  strbuf_free(&all->ptx);
}
