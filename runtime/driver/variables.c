// The compiler makes variables too: format strings, look-up tables, virtual tables. They must stay
// as the new code has them, and so must a constant that the programmer has just edited. So contents
// are carried only where both codes declare the same initial value, and that holds no address.
#include "runtime/driver/variables.h"

#include "base/hash.h"
#include "loader/image/cubin.h"
#include "loader/image/image.h"
#include "ptx/module.h"
#include "runtime/driver/buffer.h"
#include "runtime/driver/wait.h"

typedef struct variable {
  const char *symbol;
  const uint8_t *initializer; // Zeros follow it.
  size_t initializer_size;
  bool holds_addresses;
  CUdeviceptr address;
  size_t size;
  const struct variable *successor; // The new code's, if that has one of this name and size.
  UT_hash_handle by_symbol, by_address;
} variable;

typedef struct inventory {
  const rt_code *code;
  ptx_module *ptx;
  cubin binary;
  arena pool;
  variable *by_symbol, *by_address;
} inventory;

// The driver does not know a variable that its compiler found no use for.
static ptxvm_status add_variable(inventory *all, variable declared) {
  rt_context *context = all->code->base.context;
  CUresult result = drv_cuModuleGetGlobal(context->driver, &declared.address, &declared.size,
                                          all->code->info.raw, declared.symbol);
  if (result == CUDA_ERROR_NOT_FOUND) return PTXVM_OK;
  TRY(context_check(context, "cuModuleGetGlobal", result));
  while (declared.initializer_size && !declared.initializer[declared.initializer_size - 1])
    declared.initializer_size--;
  variable *added = arena_dup(&all->pool, &declared, sizeof declared);
  if (!added) return PTXVM_ERROR_OUT_OF_MEMORY;
  HASH_ADD_KEYPTR(by_symbol, all->by_symbol, added->symbol, strlen(added->symbol), added);
  HASH_ADD(by_address, all->by_address, address, sizeof added->address, added);
  return added->by_symbol.tbl && added->by_address.tbl ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status list_in_ptx(inventory *all) {
  ptx_error error;
  all->ptx = ptx_parse(all->code->image, all->code->image_size, "the module", &error);
  if (!all->ptx && error.kind == PTX_ERROR_MEMORY) return error_no_memory();
  if (!all->ptx)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "cannot list the variables of this PTX: line %u: %s",
                     error.line, error.reason);
  for (uint32_t i = 0; i < all->ptx->variable_count; i++) {
    const ptx_variable *each = all->ptx->variables[i];
    if (!each->owner && each->size &&
        (each->space == PTX_SPACE_GLOBAL || each->space == PTX_SPACE_CONST))
      TRY(add_variable(all, (variable){.symbol = each->name,
                                       .initializer = each->initializer,
                                       .initializer_size = each->initializer_size,
                                       .holds_addresses = each->relocation_count > 0}));
  }
  return PTXVM_OK;
}

static ptxvm_status list_in_cubin(inventory *all) {
  image_fault fault;
  if (!cubin_read(all->code->image, all->code->image_size, &all->binary, &fault))
    return image_fault_raise(&fault, "the module");
  for (size_t i = 0; i < all->binary.variable_count; i++) {
    const cubin_variable *each = &all->binary.variables[i];
    TRY(add_variable(all, (variable){.symbol = each->name,
                                     .initializer = each->initializer,
                                     .initializer_size = each->initializer ? each->size : 0,
                                     .holds_addresses = each->holds_addresses}));
  }
  return PTXVM_OK;
}

static ptxvm_status list_variables(inventory *all) {
  const rt_code *code = all->code;
  if (!code->owns_raw)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "the variables of an adopted module are unknown");
  if (!code->image) return PTXVM_OK;
  return image_recognise(code->image, code->image_size) == IMAGE_CUBIN ? list_in_cubin(all)
                                                                       : list_in_ptx(all);
}

static void free_inventory(inventory *all) {
  HASH_CLEAR(by_symbol, all->by_symbol);
  HASH_CLEAR(by_address, all->by_address);
  arena_free(&all->pool);
  ptx_module_free(all->ptx);
  cubin_free(&all->binary);
}

static void find_successors(const inventory *old, const inventory *fresh) {
  for (variable *each = old->by_symbol; each; each = each->by_symbol.next) {
    const variable *namesake = NULL;
    HASH_FIND(by_symbol, fresh->by_symbol, each->symbol, strlen(each->symbol), namesake);
    if (namesake && namesake->size == each->size) each->successor = namesake;
  }
}

// The variable that `object` is a buffer over, if it is one of these. The context's lock is held.
static const variable *variable_under(resource *object, const inventory *all) {
  const rt_buffer *buffer = buffer_cast(object);
  const variable *found = NULL;
  if (buffer)
    HASH_FIND(by_address, all->by_address, &buffer->variable, sizeof buffer->variable, found);
  return found;
}

static ptxvm_status check_buffers(rt_context *context, const inventory *old) {
  const variable *lost = NULL;
  pthread_mutex_lock(&context->lock);
  for (resource *object = context->resources; object && !lost; object = object->next) {
    const variable *used = variable_under(object, old);
    if (used && !used->successor && !object->released) lost = used;
  }
  pthread_mutex_unlock(&context->lock);
  if (!lost) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_STATE,
                   "'%s' has a buffer, and the new code has no such variable of %zu bytes",
                   lost->symbol, lost->size);
}

static bool keeps_contents(const variable *old) {
  const variable *fresh = old->successor;
  return fresh && !old->holds_addresses && !fresh->holds_addresses &&
         old->initializer_size == fresh->initializer_size &&
         (!old->initializer_size ||
          memcmp(old->initializer, fresh->initializer, old->initializer_size) == 0);
}

static ptxvm_status copy_contents(rt_context *context, const inventory *old) {
  TRY(wait_for_context(context));
  for (const variable *each = old->by_symbol; each; each = each->by_symbol.next)
    if (keeps_contents(each))
      TRY(CU(context, cuMemcpyAsync, each->successor->address, each->address, each->size, NULL));
  return stream_synchronize(context, NULL);
}

// A buffer goes on keeping the code that it began on, whose address other code may hold. The module
// still has a reference to the code that a buffer leaves, so nothing is destroyed under the lock.
static void move_buffers(rt_context *context, const inventory *old, rt_code *to) {
  pthread_mutex_lock(&context->lock);
  for (resource *object = context->resources; object; object = object->next) {
    const variable *used = variable_under(object, old);
    if (!used || !used->successor) continue;
    rt_buffer *buffer = (rt_buffer *)object;
    buffer->info.address += used->successor->address - used->address;
    buffer->variable = used->successor->address;
    if (buffer->info.host) buffer->info.host = (void *)(uintptr_t)buffer->info.address;
    resource_drop(buffer->moved_to);
    resource_retain(buffer->moved_to = &to->base);
  }
  pthread_mutex_unlock(&context->lock);
}

static ptxvm_status carry(rt_context *context, inventory *old, inventory *fresh) {
  TRY(list_variables(old));
  TRY(list_variables(fresh));
  find_successors(old, fresh);
  TRY(check_buffers(context, old));
  ptxvm_status status =
      capture_exclude(context)
          ? copy_contents(context, old)
          : error_set(PTXVM_ERROR_INVALID_STATE,
                      "cannot carry variables while a stream is capturing a graph");
  capture_allow(context);
  return status;
}

ptxvm_status variables_carry(rt_code *from, rt_code *to) {
  inventory old = {.code = from};
  inventory fresh = {.code = to};
  ptxvm_status status = carry(from->base.context, &old, &fresh);
  if (status == PTXVM_OK) move_buffers(from->base.context, &old, to);
  free_inventory(&old);
  free_inventory(&fresh);
  return status;
}
