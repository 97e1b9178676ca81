// Each thread's current device, and each device's lazily made primary context.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/shutdown.h"
#include "runtime/implicit/state.h"

typedef struct device_slot {
  const ptxvm_device_info *device;
  ptxvm_context context; // Zero until it is needed.
  struct device_slot *next;
} device_slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device_slot *slots;

_Atomic uint64_t current_epoch = 1;
_Thread_local thread_choice current_choice;

// The driver layer releases the contexts themselves.
static void forget_slots(void) {
  device_slot *slot = NULL;
  device_slot *next = NULL;
  LL_FOREACH_SAFE (slots, slot, next) mem_free(slot);
  slots = NULL;
  current_epoch++;
}

ptxvm_status current_set_device(const char *device) {
  const ptxvm_device_info *info = NULL;
  TRY(ptxvm_device_get_info(device, &info));
  (void)snprintf(current_choice.device, sizeof current_choice.device, "%s", info->id);
  current_choice.epoch = 0;
  return PTXVM_OK;
}

static device_slot *find_slot(const ptxvm_device_info *device) {
  device_slot *slot = NULL;
  LL_SEARCH_SCALAR(slots, slot, device, device);
  return slot;
}

static ptxvm_status enter_device(const ptxvm_device_info *device) {
  static shutdown_hook hook = {.run = forget_slots, .stage = SHUTDOWN_CLIENTS};
  device_slot *slot = find_slot(device);
  if (!slot) {
    slot = mem_calloc(1, sizeof *slot);
    if (!slot) return PTXVM_ERROR_OUT_OF_MEMORY;
    slot->device = device;
    LL_PREPEND(slots, slot);
    shutdown_add(&hook);
  }
  if (!slot->context.bits)
    TRY(ptxvm_context_create(&(ptxvm_context_options){.device = device->id, .primary = true},
                             &slot->context));
  current_choice.context = slot->context;
  current_choice.epoch = current_epoch;
  return PTXVM_OK;
}

ptxvm_status current_context(ptxvm_context *context) {
  if (current_choice.epoch != current_epoch) {
    const ptxvm_device_info *device = NULL;
    TRY(ptxvm_device_get_info(current_choice.device, &device));
    pthread_mutex_lock(&lock);
    ptxvm_status status = enter_device(device);
    pthread_mutex_unlock(&lock);
    TRY(status);
  }
  *context = current_choice.context;
  return PTXVM_OK;
}

ptxvm_status current_take_context(ptxvm_context *context) {
  const ptxvm_device_info *device = NULL;
  *context = (ptxvm_context){0};
  TRY(ptxvm_device_get_info(current_choice.device, &device));
  pthread_mutex_lock(&lock);
  device_slot *slot = find_slot(device);
  if (slot) {
    *context = slot->context;
    slot->context = (ptxvm_context){0};
    current_epoch++;
  }
  pthread_mutex_unlock(&lock);
  return PTXVM_OK;
}
