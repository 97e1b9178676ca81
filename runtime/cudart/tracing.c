// Prints the arguments of runtime calls.
#include "runtime/cudart/tracing.h"

#include "base/mem.h"
#include "loader/image/demangle.h"
#include "runtime/cu/observe.h"
#include "runtime/cudart/registry.h"

static void print_dim3(strbuf *out, const char *before, dim3 size) {
  strbuf_printf(out, "%s%ux%ux%u", before, size.x, size.y, size.z);
}

static void print_extent(strbuf *out, struct cudaExtent extent) {
  strbuf_printf(out, "%zux%zux%zu", extent.width, extent.height, extent.depth);
}

static void print_pitched(strbuf *out, struct cudaPitchedPtr memory) {
  strbuf_printf(out, "{%p, pitch=%zu, ysize=%zu}", memory.ptr, memory.pitch, memory.ysize);
}

static void print_kind(strbuf *out, unsigned kind) {
  static const char *const names[] = {"HostToHost", "HostToDevice", "DeviceToHost",
                                      "DeviceToDevice", "Default"};
  if (kind < COUNT_OF(names))
    strbuf_puts(out, names[kind]);
  else
    strbuf_append_u64(out, kind);
}

static void print_kernel(strbuf *out, const cudart_symbol *kernel) {
  char *name = kernel ? image_demangle(kernel->name) : NULL;
  strbuf_printf(out, "\"%s\"", name ? name : "?");
  mem_free(name);
}

static void print_function(strbuf *out, const void *func) {
  const cudart_symbol *kernel = cudart_symbol_find(func);
  if (kernel)
    print_kernel(out, kernel);
  else
    strbuf_printf(out, "%p", func);
}

static void print_config(strbuf *out, const cudaLaunchConfig_t *config) {
  if (!config) {
    strbuf_putc(out, '0');
    return;
  }
  print_dim3(out, "{grid=", config->gridDim);
  print_dim3(out, ", block=", config->blockDim);
  strbuf_printf(out, ", shared=%zu, stream=%#llx, attributes=%u}", config->dynamicSmemBytes,
                address_of(config->stream), config->numAttrs);
}

static void print_argument(strbuf *out, char letter, va_list *list, bool succeeded) {
  switch (letter) {
  case 'd': print_dim3(out, "", va_arg(*list, dim3)); break;
  case 'e': print_extent(out, va_arg(*list, struct cudaExtent)); break;
  case 'q': print_pitched(out, va_arg(*list, struct cudaPitchedPtr)); break;
  case 'm': print_kind(out, va_arg(*list, unsigned)); break;
  case 'f': print_function(out, va_arg(*list, const void *)); break;
  case 'r': print_kernel(out, va_arg(*list, const void *)); break;
  case 'g': print_config(out, va_arg(*list, const cudaLaunchConfig_t *)); break;
  default: observe_print_argument(out, letter, observe_next_argument(letter, list), succeeded);
  }
}

void cudart_trace_end(const traced_call *call, ...) {
  strbuf text = {0};
  va_list list;
  va_start(list, call);
  const char *names = call->argument_names;
  for (const char *letter = call->argument_letters; *letter; letter++) {
    names = observe_print_name(&text, names);
    print_argument(&text, *letter, &list, call->result == cudaSuccess);
  }
  va_end(list);
  trace_close_call(&call->trace, cudaGetErrorName(call->result), "%s", strbuf_text(&text));
  strbuf_free(&text);
}
