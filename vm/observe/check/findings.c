// The table of findings, and the strings in them.
#include "vm/observe/check/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "loader/image/demangle.h"
#include "vm/observe/check/site.h"

// Occurrences with equal keys fold.
typedef struct finding_key {
  const char *kernel; // Kept once for each name, so the pointer stands for it.
  uint64_t places[2];
  uint32_t kind;
  uint32_t space;
} finding_key;

typedef struct check_entry {
  finding_key key;
  ptxvm_finding finding;
  ptxvm_finding_site sites[2];
  UT_hash_handle hh;
} check_entry;

typedef struct check_string {
  UT_hash_handle hh;
  char text[];
} check_string;

// A copy that lasts as long as the checker, and is the same for equal text.
static const char *keep_string(vm_checker *checker, const char *text) {
  if (text == NULL) return "";
  size_t length = strlen(text);
  check_string *kept = NULL;
  HASH_FIND(hh, checker->strings, text, length, kept);
  if (kept != NULL) return kept->text;
  kept = check_allocated(checker, arena_alloc(&checker->pool, sizeof *kept + length + 1));
  if (kept == NULL) return "";
  memcpy(kept->text, text, length + 1);
  HASH_ADD_KEYPTR(hh, checker->strings, kept->text, length, kept);
  check_allocated(checker, kept->hh.tbl);
  return kept->text;
}

static const char *keep_demangled(vm_checker *checker, const char *symbol) {
  char *name = check_allocated(checker, image_demangle(symbol));
  const char *kept = keep_string(checker, name);
  mem_free(name);
  return kept;
}

static const char *kernel_name(check_launch *launch) {
  if (launch->kernel == NULL) {
    launch->kernel =
        keep_demangled(launch->checker, vm_kernel_function(launch->event.kernel)->name);
  }
  return launch->kernel;
}

static void unravel(uint64_t number, const uint32_t shape[3], uint32_t index[3]) {
  for (int axis = 0; axis < 3; axis++) {
    index[axis] = (uint32_t)(number % shape[axis]);
    number /= shape[axis];
  }
}

check_caller check_caller_at(check_launch *launch, check_stamp stamp) {
  vm_checker *checker = launch->checker;
  const check_site *site = check_stamp_site(launch, stamp);
  ptx_location location = check_site_location(site);
  const char *file = location.line != 0 ? ptx_file_name(site->module, location.file) : NULL;
  check_caller caller = {
      .kernel = kernel_name(launch),
      .place = site->place,
      .site = {.action = site->action,
               .instruction = keep_string(checker, site->instruction->modifiers->text),
               .ptx_line = site->instruction->line,
               .source_line = location.line,
               .source_file = keep_string(checker, file)}};
  unravel(check_stamp_block(launch, stamp), launch->event.launch->grid, caller.site.block);
  unravel(check_stamp_thread(stamp), launch->event.launch->block, caller.site.thread);
  return caller;
}

// The new entry, or NULL if the key was known or memory ran out.
static check_entry *count_occurrence(vm_checker *checker, const finding_key *key) {
  check_entry *entry = NULL;
  HASH_FIND(hh, checker->entries, key, sizeof *key, entry);
  if (entry != NULL) {
    entry->finding.count++;
    return NULL;
  }
  entry = arena_alloc(&checker->pool, sizeof *entry);
  if (entry == NULL || mem_reserve(&checker->findings, &checker->finding_capacity,
                                   checker->finding_count + 1, sizeof(void *)) != PTXVM_OK) {
    return check_allocated(checker, NULL);
  }
  entry->key = *key;
  HASH_ADD(hh, checker->entries, key, sizeof *key, entry);
  if (!HASH_ADDED(entry)) return check_allocated(checker, NULL);
  entry->finding = (ptxvm_finding){.kind = key->kind,
                                   .message = "",
                                   .kernel = key->kernel != NULL ? key->kernel : "",
                                   .count = 1,
                                   .space = "",
                                   .allocation = ""};
  checker->findings[checker->finding_count++] = &entry->finding;
  return entry;
}

ptxvm_finding *check_report(check_launch *launch, ptxvm_finding_kind kind, ptx_space space,
                            check_stamp stamp, check_stamp other) {
  uint64_t place = check_stamp_site(launch, stamp)->place;
  uint64_t other_place = other != 0 ? check_stamp_site(launch, other)->place : 0;
  finding_key key = {
      kernel_name(launch), {max_u64(place, other_place), min_u64(place, other_place)}, kind, space};
  check_entry *entry = count_occurrence(launch->checker, &key);
  if (entry == NULL) return NULL;
  entry->sites[0] = check_caller_at(launch, stamp).site;
  entry->finding.site = &entry->sites[0];
  if (other != 0) {
    entry->sites[1] = check_caller_at(launch, other).site;
    entry->finding.other = &entry->sites[1];
  }
  return &entry->finding;
}

void check_set_message(vm_checker *checker, ptxvm_finding *finding, const char *format, ...) {
  strbuf text = {0};
  va_list args;
  va_start(args, format);
  strbuf_vprintf(&text, format, args);
  va_end(args);
  if (text.failed) check_allocated(checker, NULL);
  finding->message = keep_string(checker, strbuf_text(&text));
  strbuf_free(&text);
}

check_object check_object_of(check_allocation *allocation) {
  if (allocation == NULL) return (check_object){.space = PTX_SPACE_GLOBAL};
  bool is_constant = allocation->kind == VM_REGION_CONSTANT;
  return (check_object){.space = is_constant ? PTX_SPACE_CONST : PTX_SPACE_GLOBAL,
                        .start = allocation->address,
                        .size = allocation->size,
                        .name = allocation->name,
                        .allocation = allocation};
}

static uint32_t parameter_into(const check_launch *launch, const check_allocation *allocation) {
  const ptx_function *kernel = vm_kernel_function(launch->event.kernel);
  for (uint32_t i = 0; i < kernel->parameter_count; i++) {
    if (kernel->parameters[i]->size != sizeof(uint64_t)) continue;
    uint64_t value = check_parameter_value(launch, kernel->parameters[i]->offset);
    if (check_allocation_holds(allocation, value)) return i + 1;
  }
  return 0;
}

static const char *name_of(vm_checker *checker, const check_object *object) {
  if (object->name != NULL) {
    // A function's own variable demangles to "kernel(float*)::tile".
    const char *name = keep_demangled(checker, object->name);
    const char *scope_end = strstr(name, ")::");
    return scope_end != NULL ? strrchr(scope_end, ':') + 1 : name;
  }
  const check_allocation *allocation = object->allocation;
  if (allocation == NULL) return "";
  if (allocation->kind == VM_REGION_CONSTANT) return "the constant bank";
  if (allocation->kind == VM_REGION_INTERNAL) return "the grid's workspace";
  if (allocation->kind == VM_REGION_HEAP && !allocation->is_heap_block) return "the heap";
  char name[64];
  snprintf(name, sizeof name, "%s %" PRIu64,
           allocation->is_heap_block ? "heap block" : "allocation", allocation->number);
  return keep_string(checker, name);
}

void check_set_object(vm_checker *checker, const check_launch *launch, ptxvm_finding *finding,
                      const check_object *object, uint64_t address) {
  finding->space = ptx_space_name(object->space);
  finding->allocation = name_of(checker, object);
  finding->allocation_bytes = object->size;
  finding->offset = (int64_t)(address - object->start);
  if (launch != NULL) finding->parameter = parameter_into(launch, object->allocation);
}

void check_report_leak(vm_checker *checker, check_allocation *allocation) {
  const check_caller *caller = &allocation->caller;
  finding_key key = {caller->kernel,
                     {caller->place, allocation->is_heap_block ? 0 : allocation->size},
                     PTXVM_FINDING_LEAK,
                     allocation->kind};
  check_entry *entry = count_occurrence(checker, &key);
  if (entry == NULL) return;
  check_object object = check_object_of(allocation);
  check_set_object(checker, NULL, &entry->finding, &object, allocation->address);
  check_set_message(checker, &entry->finding, "%s (%" PRIu64 " bytes) was never freed",
                    entry->finding.allocation, allocation->size);
  if (!allocation->is_heap_block) return;
  entry->sites[0] = caller->site;
  entry->finding.site = &entry->sites[0];
}

void check_free_findings(vm_checker *checker) {
  HASH_CLEAR(hh, checker->entries);
  HASH_CLEAR(hh, checker->strings);
  mem_free(checker->findings);
  arena_free(&checker->pool);
}
