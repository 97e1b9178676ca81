// What ptxvm_shutdown runs. A part of the library that keeps global state adds its hook when it
// first makes that state.
#ifndef BASE_SHUTDOWN_H
#define BASE_SHUTDOWN_H

#include <stdbool.h>

// Users go before what they use. Within a stage, the newest hook runs first.
typedef enum shutdown_stage {
  SHUTDOWN_CLIENTS, // Layers above the driver layer.
  SHUTDOWN_DRIVER_LAYER,
  SHUTDOWN_MACHINE,
  SHUTDOWN_REST, // Compiler, caches, handle tables.
} shutdown_stage;

// Static: `static shutdown_hook hook = {.run = free_cache, .stage = SHUTDOWN_REST};`
typedef struct shutdown_hook {
  void (*run)(void);
  shutdown_stage stage;
  bool listed;
  struct shutdown_hook *next;
} shutdown_hook;

// Runs the hook once, at the next shutdown. Thread-safe, and harmless to repeat.
void shutdown_add(shutdown_hook *hook);

#endif
