// What a parsed module holds: declarations, initial values, functions and source positions.
#include <string.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/mem.h"
#include "ptx/cfg.h"
#include "ptx/print.h"
#include "tests/ptx/parsing.h"
#include "tests/ptx/print_module.h"
#include "tests/support/support.h"

static char *sample;
static ptx_module *module;

static void read_sample(void) {
  REQUIRE_OK(file_read("tests/ptx/data/syntax.ptx", SIZE_MAX, &sample, NULL));
  module = parse_text(sample);
}

static void free_sample(void) {
  ptx_module_free(module);
  mem_free(sample);
}

TestSuite(module, .init = read_sample, .fini = free_sample);

Test(module, has_its_header) {
  cr_assert(module->version == 90 && module->address_size == 64);
  cr_assert(module->target.sm == 90 && module->target.suffix == 'a');
  cr_assert_null(ptx_find_function(module, "grid"));
  cr_assert_null(ptx_find_variable(module, "depot"));
  for (uint32_t i = 0; i < module->variable_count; i++)
    cr_assert_eq(module->variables[i]->index, i);
}

Test(module, flattens_initial_values) {
  const ptx_variable *grid = ptx_find_variable(module, "grid");
  cr_assert(grid->size == 8 && grid->alignment == 2 && grid->is_managed &&
            grid->linkage == PTX_LINKAGE_VISIBLE);
  cr_assert_arr_eq(grid->initializer, ((int16_t[]){1, -2, 127, 16}), 8);
  const ptx_variable *weights = ptx_find_variable(module, "weights");
  cr_assert(weights->space == PTX_SPACE_CONST && weights->alignment == 8);
  cr_assert_arr_eq(weights->initializer, ((float[]){0.5F, 2}), 8);
  const ptx_variable *dynamic = ptx_find_variable(module, "dynamic");
  cr_assert(dynamic->size == 0 && dynamic->alignment == 16 &&
            dynamic->linkage == PTX_LINKAGE_EXTERN);
}

Test(module, lists_addresses_in_initial_values) {
  const ptx_variable *pointers = ptx_find_variable(module, "pointers");
  const ptx_relocation *at = pointers->relocations;
  cr_assert(pointers->size == 24 && pointers->relocation_count == 2);
  cr_assert(at[0].variable == ptx_find_variable(module, "grid") && at[0].generic &&
            at[0].addend == 2);
  cr_assert(at[1].offset == 8 && at[1].size == 8 && !at[1].generic);
  at = ptx_find_variable(module, "bytes")->relocations;
  cr_assert(at[1].offset == 1 && at[1].size == 1 && at[1].shift == 8 && at[1].addend == 8);
  cr_assert_eq(ptx_find_variable(module, "operations")->relocations[0].function,
               ptx_find_function(module, "twice"));
}

Test(module, lays_out_kernel_parameters) {
  const ptx_function *kernel = ptx_find_function(module, "k");
  const ptx_variable *const *list = kernel->parameters;
  cr_assert(list[0]->offset == 0 && list[1]->offset == 8 && list[2]->offset == 16 &&
            kernel->parameter_bytes == 22);
  cr_assert(list[1]->is_pointer && list[1]->pointee_space == PTX_SPACE_GLOBAL &&
            list[1]->pointee_alignment == 16);
  cr_assert_arr_eq(kernel->directives.maxntid, ((uint32_t[]){64, 2, 1}), 12);
  cr_assert(kernel->directives.minnctapersm == 2 && kernel->directives.reqnctapercluster[0] == 2);
  cr_assert_eq(kernel->variable_count, 3);
}

Test(module, merges_declarations_with_definitions) {
  const ptx_function *twice = ptx_find_function(module, "twice");
  cr_assert(module->function_count == 4 && twice->index == 1 && twice->is_defined);
  cr_assert_eq(twice->parameters[0]->owner, twice);
  cr_assert_eq(twice->instructions[0].operands[0].index, twice->results[0]->first_register);
  cr_assert_eq(twice->instructions[0].operands[1].index, twice->parameters[0]->first_register);
  cr_assert_eq(ptx_find_function(module, "doubled")->alias, twice);
  cr_assert_not(ptx_find_function(module, "vprintf")->is_defined);
}

Test(module, regularises_calls_and_branch_tables) {
  const ptx_instruction *code = kernel_code(module);
  const ptx_operand *direct = code[9].operands;
  cr_assert(code[9].operand_count == 3 &&
            direct[1].function == ptx_find_function(module, "vprintf"));
  cr_assert(direct[0].elements[0].written && direct[2].elements[1].kind == PTX_OPERAND_IMMEDIATE);
  cr_assert_eq(code[10].operands[3].function->kind, PTX_FUNCTION_PROTOTYPE);
  cr_assert_eq(code[11].operands[3].elements[1].function, ptx_find_function(module, "doubled"));
  cr_assert_eq(code[11].operands[2].elements[0].bits, 0x3FC00000);
  cr_assert_eq(code[12].operands[3].variable, ptx_find_variable(module, "operations"));
  const ptx_operand *cases = code[13].operands[1].elements;
  cr_assert(cases[0].index == 14 && cases[1].index == 15 && cases[2].index == 17);
}

Test(module, follows_inlining_to_the_source) {
  const ptx_location *inner = &module->locations[kernel_code(module)[2].location];
  cr_assert(inner->line == 4 && inner->inlined_at == kernel_code(module)[0].location);
  cr_assert_str_eq(ptx_file_name(module, inner->file), "caf\xC3\xA9\\inline.h");
  cr_assert_str_eq(ptx_file_name(module, module->locations[inner->inlined_at].file), "k.cu");
  cr_assert_null(ptx_file_name(module, 3));
}

Test(module, keeps_debug_sections) {
  static const char text[] = ".version 8.0\n.target sm_90\n"
                             ".section .debug_info { .b8 1, -2\n here: .b16 0x304\n"
                             ".b32 .debug_loc+7\n .b64 end-here }";
  ptx_error error;
  ptx_module *parsed = ptx_parse(text, sizeof text, NULL, &error);
  cr_assert(parsed && parsed->section_count == 1, "%s", error.message);
  const ptx_section *section = parsed->sections;
  cr_assert_str_eq(section->name, ".debug_info");
  cr_assert(section->size == 16 && memcmp(section->bytes, "\1\376\4\3\0\0\0", 8) == 0);
  cr_assert(section->label_count == 1 && section->labels[0].instruction == 2);
  const ptx_section_patch *patches = section->patches;
  cr_assert(section->patch_count == 2 && patches[0].offset == 4 && patches[0].datum.addend == 7);
  cr_assert_str_eq(patches[0].datum.plus, ".debug_loc");
  cr_assert_str_eq(patches[1].datum.minus, "here");
  ptx_module_free(parsed);
}

Test(module, prints_instructions_with_their_own_names) {
  static const char *const wanted[] = {
      [2] = "setp.lt.and.s32 %p1|%p2, %r1, 224, !%p0;",
      [3] = "@!%p1 bra done;",
      [4] = "ld.global.nc.v4.f32 {colour.x, colour.y, colour.z, colour.w}, [%rd1+-16];",
      [7] = "vadd.u32.u32.s32.sat %r3.h1, %r1.b2, %r2.h0, %r3;",
      [9] = "call.uni (count), vprintf, (format, 0);"};
  for (size_t i = 0; i < COUNT_OF(wanted); i++) {
    char text[128];
    ptx_format_instruction(ptx_find_function(module, "k"), &kernel_code(module)[i], text,
                           sizeof text);
    if (wanted[i]) cr_assert_str_eq(text, wanted[i]);
  }
}

Test(module, survives_printing) { require_round_trip(module); }

static char *resave(const char *before, const char *newline) {
  char *text = mem_strdup(before);
  for (const char *line = sample; *line;) {
    int length = (int)strcspn(line, "\n");
    char *longer = mem_format("%s%s%.*s", text, line == sample ? "" : newline, length, line);
    mem_free(text);
    text = longer;
    line += length + 1;
  }
  return text;
}

Test(module, reads_the_same_however_it_was_saved) {
  static const char *const ways[][2] = {{"\xEF\xBB\xBF", "\n"},
                                        {"", "\r\n"},
                                        {"", "\r"},
                                        {"/* \xFF\xFE */", " // \xC3\xA9\xE4\xB8\xAD\n"}};
  char *wanted = ptx_print_module(module);
  for (size_t i = 0; i < COUNT_OF(ways); i++) {
    char *text = resave(ways[i][0], ways[i][1]);
    ptx_module *again = parse_text(text);
    char *got = ptx_print_module(again);
    cr_assert_str_eq(got, wanted);
    cr_assert_eq(kernel_code(again)[17].line, kernel_code(module)[17].line);
    ptx_print_free(got);
    ptx_module_free(again);
    mem_free(text);
  }
  ptx_print_free(wanted);
}

// Each copy has exactly its size, so that a sanitizer sees any read past the end.
Test(module, is_refused_when_cut_inside_a_function) {
  size_t first = (size_t)(strstr(sample, ".visible .entry") - sample);
  size_t last = (size_t)(strstr(sample, "\n}\n\n.file") - sample);
  for (size_t size = first + 1; size <= last; size++) {
    char *copy = mem_dup(sample, size);
    ptx_error error;
    cr_assert_null(ptx_parse(copy, size, "cut", &error));
    cr_assert(error.kind == PTX_ERROR_INVALID && error.line > 0, "%s", error.message);
    mem_free(copy);
  }
}

static ptxvm_status parse_and_use(void *text) {
  ptx_error error;
  ptx_module *parsed = ptx_parse(text, strlen(text), "sample", &error);
  cr_assert(parsed || error.kind == PTX_ERROR_MEMORY, "%s", error.message);
  ptx_cfg *cfg = parsed ? ptx_cfg_build(ptx_find_function(parsed, "k")) : NULL;
  char *printed = cfg ? ptx_print_module(parsed) : NULL;
  ptxvm_status status = printed ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
  ptx_print_free(printed);
  ptx_cfg_free(cfg);
  ptx_module_free(parsed);
  return status;
}

Test(memory, runs_out_cleanly_anywhere) {
  static char text[8192];
  read_sample();
  cr_assert_lt(strlen(sample), sizeof text);
  memcpy(text, sample, strlen(sample) + 1);
  free_sample();
  cr_assert_gt(fail_each_allocation(parse_and_use, text), 20);
}

// As ptxas does, though the manual says otherwise.
Test(initializer, leaves_no_gap_after_a_short_row) {
  ptx_module *rows = parse_text(HEADER ".global .u8 rows[3][2] = {{7}, {8}, {9}};");
  const ptx_variable *variable = ptx_find_variable(rows, "rows");
  cr_assert(variable->size == 6 && variable->initializer_size == 3);
  cr_assert_arr_eq(variable->initializer, "\7\10\11", 3);
  ptx_module_free(rows);
}

Test(compiler_output, parses_and_survives_printing) {
  static const char *const paths[] = {"tests/ptx/features_debug.ptx",
                                      "tests/ptx/features_fast.ptx"};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    char *text = NULL;
    REQUIRE_OK(file_read(paths[i], SIZE_MAX, &text, NULL));
    ptx_module *compiled = parse_text(text);
    cr_assert_eq(ptx_find_function(compiled, "calls")->parameter_bytes, 28);
    cr_assert_gt(compiled->location_count, 20);
    require_round_trip(compiled);
    ptx_module_free(compiled);
    mem_free(text);
  }
}
