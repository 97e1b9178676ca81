// The table of findings, and the strings in them.
#include "vm/observe/check/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "loader/image/demangle.h"
#include "vm/observe/check/site.h"

enum { MESSAGE_BYTES = 512 };

// Occurrences with equal keys fold.
typedef struct finding_key {
  const char *kernels[2]; // Kept once for each name, so the pointer stands for it.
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

const char *check_keep_string(vm_checker *checker, const char *text) {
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

const char *check_keep_demangled(vm_checker *checker, const char *symbol) {
  char *name = check_allocated(checker, image_demangle(symbol));
  const char *kept = check_keep_string(checker, name);
  mem_free(name);
  return kept;
}

static const char *kernel_name(check_launch *launch) {
  if (launch->kernel == NULL) {
    launch->kernel =
        check_keep_demangled(launch->checker, vm_kernel_function(launch->event.kernel)->name);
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
               .instruction = check_keep_string(checker, site->instruction->modifiers->text),
               .ptx_line = site->instruction->line,
               .source_line = location.line,
               .source_file = check_keep_string(checker, file),
               .task = ""}};
  unravel(check_stamp_block(launch, stamp), launch->event.launch->grid, caller.site.block);
  unravel(check_stamp_thread(stamp), launch->event.launch->block, caller.site.thread);
  return caller;
}

static uint32_t parameter_into(const check_launch *launch, const check_allocation *allocation) {
  const ptx_function *kernel = vm_kernel_function(launch->event.kernel);
  for (uint32_t i = 0; i < kernel->parameter_count; i++) {
    if (kernel->parameters[i]->size != sizeof(uint64_t)) continue;
    uint64_t value = check_parameter_value(&launch->event, kernel->parameters[i]->offset);
    if (check_allocation_holds(allocation, value)) return i + 1;
  }
  return 0;
}

static const char *name_of(vm_checker *checker, const check_object *object) {
  if (object->name != NULL) {
    // A function's own variable demangles to "kernel(float*)::tile".
    const char *name = check_keep_demangled(checker, object->name);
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
  return check_keep_string(checker, name);
}

// `launch` may be NULL.
static void set_object(vm_checker *checker, const check_launch *launch, ptxvm_finding *finding,
                       const check_object *object, uint64_t address) {
  finding->space = object != NULL ? ptx_space_name(object->space) : "";
  finding->allocation = object != NULL ? name_of(checker, object) : "";
  if (object == NULL) return;
  finding->allocation_bytes = object->size;
  finding->offset = (int64_t)(address - object->start);
  if (launch != NULL) finding->parameter = parameter_into(launch, object->allocation);
}

static bool fold(vm_checker *checker, const finding_key *key) {
  check_entry *entry = NULL;
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding.
  HASH_FIND(hh, checker->entries, key, sizeof *key, entry);
  if (entry != NULL) entry->finding.count++;
  return entry != NULL;
}

// Keeps a copy of a finding, with its message and sites.
static void add(vm_checker *checker, const finding_key *key, const ptxvm_finding *model) {
  check_entry *entry = arena_alloc(&checker->pool, sizeof *entry);
  if (entry == NULL || mem_reserve(&checker->findings, &checker->finding_capacity,
                                   checker->finding_count + 1, sizeof(void *)) != PTXVM_OK) {
    check_allocated(checker, NULL);
    return;
  }
  entry->key = *key;
  HASH_ADD(hh, checker->entries, key, sizeof *key, entry);
  if (check_allocated(checker, entry->hh.tbl) == NULL) return;
  ptxvm_finding *finding = &entry->finding;
  *finding = *model;
  finding->count = 1;
  finding->message = check_keep_string(checker, model->message);
  if (finding->kernel == NULL) finding->kernel = "";
  if (model->site != NULL)
    finding->site = memcpy(&entry->sites[0], model->site, sizeof *model->site);
  if (model->other != NULL)
    finding->other = memcpy(&entry->sites[1], model->other, sizeof *model->other);
  if (check_is_suppressed(&checker->suppressions, finding)) {
    checker->suppressed_count++;
  } else {
    checker->findings[checker->finding_count++] = finding;
  }
}

static ptxvm_finding describe(check_launch *launch, const check_incident *incident) {
  ptxvm_finding finding = {
      .kind = incident->kind, .kernel = kernel_name(launch), .access_bytes = incident->bytes};
  set_object(launch->checker, launch, &finding, incident->object, incident->address);
  return finding;
}

static finding_key key_of(check_launch *launch, const check_incident *incident) {
  uint64_t place = check_stamp_site(launch, incident->stamp)->place;
  uint64_t other = incident->other != 0 ? check_stamp_site(launch, incident->other)->place : 0;
  return (finding_key){{kernel_name(launch), NULL},
                       {max_u64(place, other), min_u64(place, other)},
                       incident->kind,
                       incident->object != NULL ? incident->object->space : PTX_SPACE_GENERIC};
}

void check_report(check_launch *launch, const check_incident *incident, const char *format, ...) {
  vm_checker *checker = launch->checker;
  if (launch->is_trial) {
    launch->grid->gave_up = true;
    return;
  }
  pthread_mutex_lock(&checker->lock);
  const finding_key key = key_of(launch, incident);
  if (!fold(checker, &key)) {
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const check_caller caller = check_caller_at(launch, incident->stamp);
    const check_caller other = incident->other ? check_caller_at(launch, incident->other) : caller;
    ptxvm_finding finding = describe(launch, incident);
    finding.message = message;
    finding.site = &caller.site;
    finding.other = incident->other != 0 ? &other.site : NULL;
    add(checker, &key, &finding);
  }
  pthread_mutex_unlock(&checker->lock);
}

// A kernel has one source for each site, which describes the latest launch's first use of it.
uint32_t check_add_source(check_launch *launch, const check_incident *incident, const char *what) {
  vm_checker *checker = launch->checker;
  if (launch->is_trial) return 1;
  pthread_mutex_lock(&checker->lock);
  uint64_t key = (uint64_t)(uintptr_t)kernel_name(launch) << 16 ^
                 check_stamp_site(launch, incident->stamp)->number;
  check_source *source =
      check_allocated(checker, check_map_open(&checker->sources_by_place, key, sizeof *source));
  if (source != NULL && source->number == 0 &&
      mem_reserve(&checker->sources, &checker->source_capacity, checker->source_count + 1,
                  sizeof(check_source *)) == PTXVM_OK) {
    checker->sources[checker->source_count++] = source;
    source->number = (uint32_t)checker->source_count;
  }
  if (source != NULL) {
    source->finding = describe(launch, incident);
    source->finding.message = check_keep_string(checker, what);
    source->caller = check_caller_at(launch, incident->stamp);
    if (incident->object == NULL) source->caller.site.action = "read"; // Of a register.
  }
  pthread_mutex_unlock(&checker->lock);
  return source != NULL ? source->number : 0;
}

void check_report_use(check_launch *launch, uint32_t source, check_stamp use, const char *how) {
  vm_checker *checker = launch->checker;
  if (launch->is_trial) launch->grid->gave_up = true;
  if (source == 0) check_needed(launch, NULL);
  if (launch->is_trial || source == 0) return;
  pthread_mutex_lock(&checker->lock);
  const check_source *from = checker->sources[source - 1];
  const finding_key key = {
      {from->caller.kernel, NULL}, {from->caller.place, 0}, from->finding.kind, 0};
  if (!fold(checker, &key)) {
    check_caller user = check_caller_at(launch, use);
    bool is_elsewhere = user.kernel != from->caller.kernel;
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s, and the value %s%s%s", from->finding.message, how,
             is_elsewhere ? " in " : "", is_elsewhere ? user.kernel : "");
    user.site.action = "use";
    ptxvm_finding finding = from->finding;
    finding.message = message;
    finding.site = &from->caller.site;
    if (is_elsewhere || user.site.ptx_line != finding.site->ptx_line) finding.other = &user.site;
    add(checker, &key, &finding);
  }
  pthread_mutex_unlock(&checker->lock);
}

void check_report_callers(vm_checker *checker, ptxvm_finding model, const check_caller *caller,
                          const check_caller *other, check_allocation *allocation,
                          uint64_t address) {
  const check_caller nobody = {0};
  const check_caller *first = caller != NULL ? caller : &nobody;
  const check_caller *second = other != NULL ? other : &nobody;
  const finding_key key = {
      {first->kernel, second->kernel}, {first->place, second->place}, model.kind, PTX_SPACE_COUNT};
  if (fold(checker, &key)) return;
  const check_object object = check_object_of(allocation);
  set_object(checker, NULL, &model, allocation != NULL ? &object : NULL, address);
  model.kernel = first->kernel != NULL ? first->kernel : second->kernel;
  model.site = caller != NULL ? &caller->site : NULL;
  model.other = other != NULL ? &other->site : NULL;
  add(checker, &key, &model);
}

void check_report_leak(vm_checker *checker, check_allocation *allocation) {
  const check_caller *caller = &allocation->caller;
  const finding_key key = {{caller->kernel, NULL},
                           {caller->place, allocation->is_heap_block ? 0 : allocation->size},
                           PTXVM_FINDING_LEAK,
                           allocation->kind};
  if (fold(checker, &key)) return;
  char message[MESSAGE_BYTES];
  const check_object object = check_object_of(allocation);
  ptxvm_finding finding = {.kind = PTXVM_FINDING_LEAK,
                           .message = message,
                           .kernel = caller->kernel,
                           .site = allocation->is_heap_block ? &caller->site : NULL};
  set_object(checker, NULL, &finding, &object, allocation->address);
  snprintf(message, sizeof message, "%s (%" PRIu64 " bytes) was never freed", finding.allocation,
           allocation->size);
  add(checker, &key, &finding);
}

void check_free_findings(vm_checker *checker) {
  HASH_CLEAR(hh, checker->entries);
  HASH_CLEAR(hh, checker->strings);
  check_map_free_values(&checker->sources_by_place);
  mem_free(checker->sources);
  mem_free(checker->findings);
  arena_free(&checker->pool);
}
