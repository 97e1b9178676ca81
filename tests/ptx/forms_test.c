// The table of forms: against the parser and the printer, and against NVIDIA's assembler.
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "tests/ptx/generate.h"
#include "tests/ptx/parsing.h"
#include "tests/support/support.h"

// Between them, these have every form.
static const ptx_module targets[] = {
    {.version = 90, .target = {90, 'a'}},  {.version = 90, .target = {103, 'a'}},
    {.version = 90, .target = {120, 'a'}}, {.version = 78, .target = {86}},
    {.version = 63, .target = {75}},
};

typedef struct {
  char *lines[20000];
  bool refused[20000]; // by ptxas
  size_t count;
} batch;

static batch *generate_batch(const ptx_module *target, miss_kind miss, int tries) {
  batch *made = mem_calloc(1, sizeof *made);
  uint64_t seed = 1;
  for (size_t i = 0; i < ptx_form_count; i++) {
    instruction_text line;
    for (int try = 0; try < tries; try++)
      if (generate_instruction(&ptx_forms[i], target, miss, &seed, &line))
        made->lines[made->count++] = mem_strdup(line.text);
  }
  return made;
}

static void free_batch(batch *made) {
  for (size_t i = 0; i < made->count; i++) mem_free(made->lines[i]);
  mem_free(made);
}

static char *join_lines(const ptx_module *target, char *const *lines, size_t count,
                        const char *ending) {
  strbuf text = {0};
  generate_prologue(&text, target);
  for (size_t i = 0; i < count; i++) strbuf_printf(&text, "%s\n", lines[i]);
  strbuf_printf(&text, "%s}\n", ending);
  return strbuf_take(&text);
}

static bool is_accepted(const ptx_module *target, char *line) {
  char *text = join_lines(target, &line, 1, "");
  ptx_error error;
  ptx_module *module = ptx_parse(text, strlen(text), "generated", &error);
  bool accepted = module != NULL;
  ptx_module_free(module);
  mem_free(text);
  return accepted;
}

static FILE *start_ptxas(const char *arguments) {
  char *command =
      mem_format("PATH=\"$CUDA_HOME/bin:$PATH:/usr/local/cuda/bin\" ptxas %s 2>&1", arguments);
  FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the command is our own
  mem_free(command);
  return output;
}

static void require_ptxas(void) {
  if (pclose(start_ptxas("--version >/dev/null")) != 0) cr_skip_test("ptxas is not installed");
}

// Runs ptxas on some lines, and returns how many it judged: it stops at a syntax error, and judges
// none if it crashes. A mistake after the last keeps it from compiling, which would take minutes.
static size_t run_ptxas(const ptx_module *target, batch *lines, size_t first, size_t count) {
  char *text = join_lines(target, lines->lines + first, count, "bra undeclared;");
  char *arguments = mem_format("-arch sm_%u%.1s -o /dev/null '%s'", target->target.sm,
                               &target->target.suffix, scratch_file("batch.ptx", text));
  FILE *output = start_ptxas(arguments);
  size_t judged = 0;
  for (char message[4096]; fgets(message, sizeof message, output);) {
    char *rest = strstr(message, ", line ");
    if (!rest) continue;
    size_t index = strtoul(rest + strlen(", line "), &rest, 10) - GENERATED_FIRST_LINE;
    bool is_fatal = strstr(rest, "; fatal") == rest;
    if (index == count) judged = count;
    if (index >= count || (!is_fatal && strstr(rest, "; error") != rest)) continue;
    lines->refused[first + index] = true;
    if (is_fatal) judged = index + 1;
  }
  pclose(output);
  mem_free(arguments);
  mem_free(text);
  return judged;
}

// A line that crashes ptxas is found by halving, and counts as refused.
static void ask_ptxas(const ptx_module *target, batch *lines, size_t first, size_t count) {
  if (count == 0) return;
  size_t judged = run_ptxas(target, lines, first, count);
  if (judged == 0 && count == 1) {
    lines->refused[first] = true;
    return;
  }
  if (judged == 0) ask_ptxas(target, lines, first, judged = count / 2);
  ask_ptxas(target, lines, first + judged, count - judged);
}

// Fails if ptxas and the parser differ on more than `per_mille` of the lines.
static void compare_with_ptxas(const ptx_module *target, miss_kind miss, int tries,
                               size_t per_mille) {
  batch *lines = generate_batch(target, miss, tries);
  ask_ptxas(target, lines, 0, lines->count);
  strbuf differences = {0};
  size_t count = 0;
  for (size_t i = 0; i < lines->count; i++) {
    if (is_accepted(target, lines->lines[i]) != lines->refused[i]) continue;
    if (count++ < 20)
      strbuf_printf(&differences, "ptxas %s %.200s\n", lines->refused[i] ? "refuses" : "accepts",
                    lines->lines[i]);
  }
  cr_assert(lines->count > 1000 && count * 1000 <= lines->count * per_mille,
            "%zu of %zu differ:\n%s", count, lines->count, strbuf_text(&differences));
  cr_log_info("%zu of %zu differ", count, lines->count);
  strbuf_free(&differences);
  free_batch(lines);
}

Test(forms, parse_and_survive_printing) {
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    batch *lines = generate_batch(&targets[i], MISS_NONE, 4);
    char *text = join_lines(&targets[i], lines->lines, lines->count, "");
    ptx_module *module = parse_text(text);
    cr_assert_eq(ptx_find_function(module, "kernel")->instruction_count, lines->count);
    require_round_trip(module);
    ptx_module_free(module);
    mem_free(text);
    free_batch(lines);
  }
}

Test(forms, cover_every_opcode_and_are_all_usable) {
  bool seen[PTX_OP_COUNT] = {0};
  uint64_t seed = 1;
  for (size_t i = 0; i < ptx_form_count; i++) {
    instruction_text line;
    bool usable = false;
    for (size_t try = 0; try < 500 && !usable; try++)
      usable = generate_instruction(&ptx_forms[i], &targets[try % COUNT_OF(targets)], MISS_NONE,
                                    &seed, &line);
    cr_expect(usable, "nothing can be written as %s", ptx_forms[i].syntax);
    seen[ptx_forms[i].opcode] = true;
  }
  for (ptx_opcode opcode = 0; opcode < PTX_OP_COUNT; opcode++)
    cr_expect(seen[opcode], "%s has no form", ptx_opcode_name(opcode));
}

TestSuite(ptxas, .init = require_ptxas);

Test(ptxas, accepts_every_form) {
  for (size_t i = 0; i < 4; i++) compare_with_ptxas(&targets[i], MISS_NONE, 6, 0);
}

// The machine refuses what an older GPU lacks only if the parser does.
Test(ptxas, accepts_every_form_that_is_allowed_on_older_gpus) {
  static const uint32_t older[] = {75, 80, 86, 89};
  for (size_t i = 0; i < COUNT_OF(older); i++)
    compare_with_ptxas(&(ptx_module){.version = 90, .target = {older[i]}}, MISS_NONE, 4, 0);
}

// The two differ where ptxas's first pass lets nonsense through, such as a vector in add.bf16.
Test(ptxas, agrees_on_changed_modifiers) { compare_with_ptxas(&targets[0], MISS_MODIFIER, 12, 12); }
Test(ptxas, agrees_on_changed_operands) { compare_with_ptxas(&targets[0], MISS_OPERAND, 12, 30); }
