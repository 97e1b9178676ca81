// Keeps NVRTC away from the process's signals.
#ifndef LOADER_JIT_SIGNALS_H
#define LOADER_JIT_SIGNALS_H

// While it parses, NVRTC takes SIGINT and SIGTERM for a handler that exits with code 4, and it puts
// the host's handlers back without their flags. It has no option against that, so this binds the
// loaded library's import of `signal` to a function that does nothing. `function` is any of the
// library's own. Thread-safe, and harmless to repeat.
void jit_spare_signals(const void *function);

#endif
