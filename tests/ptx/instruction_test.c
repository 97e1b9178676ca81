// What instructions decode to: modifiers, operands, constants, scopes and the flow graph.
#include "base/mem.h"
#include "ptx/cfg.h"
#include "tests/ptx/parsing.h"
#include "tests/support/support.h"

static ptx_module *module;

static void free_module(void) { ptx_module_free(module); }

TestSuite(instruction, .fini = free_module);

static const ptx_instruction *code_of(const char *statements) {
  free_module();
  module = parse_statements(statements);
  return kernel_code(module);
}

Test(instruction, decodes_modifiers_in_any_order) {
  const ptx_modifiers *load =
      code_of("ld.v2.f32.gpu .shared::cta.acquire {%f0, %f1}, [tile+8];")->modifiers;
  cr_assert(load->space == PTX_SPACE_SHARED && load->vector == 2 && load->types[0] == PTX_TYPE_F32);
  cr_assert(load->order == PTX_ORDER_ACQUIRE && load->scope == PTX_SCOPE_GPU);
  const ptx_modifiers *convert = code_of("cvt.sat.s32.rzi.f32.ftz %r0, %f0;")->modifiers;
  cr_assert(convert->types[0] == PTX_TYPE_S32 && convert->types[1] == PTX_TYPE_F32 &&
            convert->rounding == PTX_ROUND_RZI);
  cr_assert_eq(convert->flags, PTX_FLAG_SAT | PTX_FLAG_FTZ);
}

Test(instruction, tells_like_words_apart) {
  const ptx_instruction *code =
      code_of("setp.hi.xor.u32 %p0, %r0, 1, %p1; mul.hi.u32 %r0, %r0, 3; membar.gl; bar.sync 0;"
              "cp.async.cg.shared.global [tile], [%rd0], 16;"
              "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%fd0, %fd1}, {%fd2}, {%fd3}, "
              "{%fd0, %fd1};");
  cr_assert(code[0].modifiers->compare == PTX_CMP_HI && !code[0].modifiers->mode &&
            code[0].modifiers->combine == PTX_COMBINE_XOR);
  cr_assert(code[1].modifiers->mode == PTX_MODE_HI && !code[1].modifiers->compare);
  cr_assert_eq(code[2].modifiers->scope, PTX_SCOPE_GPU);
  cr_assert(code[3].opcode == PTX_OP_BAR_SYNC && code[3].modifiers->flags & PTX_FLAG_ALIGNED);
  cr_assert(code[4].modifiers->space == PTX_SPACE_SHARED &&
            code[4].modifiers->source_space == PTX_SPACE_GLOBAL);
  cr_assert(code[5].modifiers->shape.k == 4 && code[5].modifiers->layouts[1] == PTX_LAYOUT_COL);
}

Test(instruction, gives_operands_the_types_of_the_form) {
  const ptx_instruction *code = code_of(
      "mad.wide.s32 %rd0, %r0, -1, %rd1; ld.global.s8 {%rd0}, [%rd1+-4]; mov.u32 %r0, %envreg17;");
  cr_assert(code[0].operands[0].type == PTX_TYPE_S64 && code[0].operands[0].written &&
            !code[0].operands[3].written);
  cr_assert(code[0].operands[2].type == PTX_TYPE_S32 && code[0].operands[2].offset == -1);
  cr_assert(code[1].operands[0].kind == PTX_OPERAND_REGISTER &&
            code[1].operands[0].type == PTX_TYPE_S8);
  cr_assert(code[1].operands[1].base == PTX_OPERAND_REGISTER && code[1].operands[1].offset == -4);
  cr_assert(code[2].operands[1].index == PTX_SPECIAL_ENVREG && code[2].operands[1].component == 17);
  cr_assert(code[1].line == STATEMENT_LINE && code[1].column == 35);
}

// The values are those that ptxas gives.
Test(instruction, evaluates_constants) {
  static const struct {
    const char *type, *text;
    uint64_t bits;
  } cases[] = {
      {"b64 %rd0", "0x1F + 017 + 0b11 + 9U", 58},
      {"b64 %rd0", "2 + 3 * 4 - (6 >> 1)", 11},
      {"b64 %rd0", "-7 / 2", (uint64_t)-3},
      {"b64 %rd0", "-7 % 4", 1},
      {"b64 %rd0", "1 << 65", 2},
      {"b64 %rd0", "-8 >> 66", (uint64_t)-2},
      {"b64 %rd0", "(.u64)-8 >> 62", 3},
      {"b64 %rd0", "-1 < 0 && -1 > 0U", 1},
      {"b64 %rd0", "(1 ? -1 : 1U) < 0", 1},
      {"b64 %rd0", "~0 ^ 5 & 4 | !7", (uint64_t)-5},
      {"b64 %rd0", "(.s64)0x8000000000000000 / -1", UINT64_C(1) << 63},
      {"b64 %rd0", "18446744073709551615", UINT64_MAX},
      {"b64 %rd0", "1.5 > 1.25 ? WARP_SZ : 0", 32},
      {"f32 %f0", "0.1", 0x3DCCCCCD},
      {"f32 %f0", "-.5e1 * 2.", 0xC1200000},
      {"f32 %f0", "0f7FC00001", 0x7FC00001},
      {"f32 %f0", "0d3FF0000000000000", 0x3F800000},
      {"f64 %fd0", "-0.0", UINT64_C(1) << 63},
      {"f64 %fd0", "0f40000000", 0x40000000},
      {"pred %p0", "6", 1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char *statement = mem_format("mov.%s, %s;", cases[i].type, cases[i].text);
    cr_assert_eq(code_of(statement)->operands[1].bits, cases[i].bits, "%s", statement);
    mem_free(statement);
  }
}

Test(instruction, resolves_registers_by_scope) {
  const ptx_instruction *code =
      code_of("mov.u32 %r5, %r1; { .reg .b64 %r<2>; cvt.u64.u32 %r1, %r5; } mov.u32 %r01, 0;");
  cr_assert_eq(code[1].operands[1].index, code[0].operands[0].index);
  cr_assert_neq(code[1].operands[0].index, code[0].operands[1].index);
  cr_assert_eq(code[2].operands[0].index, code[0].operands[1].index);
  cr_assert_eq(ptx_find_function(module, "k")->register_count, 3);
}

Test(instruction, pays_nothing_for_unused_registers) {
  const ptx_instruction *code =
      code_of(".reg .b32 %x<4000000000>; mov.b32 %x3999999999, %x3; mov.b32 %x3, %x3999999999;");
  cr_assert_eq(ptx_find_function(module, "k")->register_count, 2);
  cr_assert(code[1].operands[0].index == 1 && code[1].operands[1].index == 0);
}

Test(instruction, resolves_labels_by_scope) {
  const ptx_instruction *code =
      code_of("again: { bra again; bra end; again: bra again; } bra again; end:");
  cr_assert(code[0].operands[0].index == 2 && code[1].operands[0].index == 4);
  cr_assert(code[2].operands[0].index == 2 && code[3].operands[0].index == 0);
}

Test(instruction, spells_out_arithmetic_in_operands) {
  const ptx_instruction *code = code_of(
      "ld.global.u32 %r0, table[3]; ld.global.u32 %r0, table[%r1+2]; and.b32 %r0, %r1+4, 7;");
  cr_assert_eq(code[0].operands[1].offset, 12);
  cr_assert(code[1].opcode == PTX_OP_MOV && code[1].operands[1].offset == 8);
  cr_assert(code[2].opcode == PTX_OP_MAD && code[2].operands[2].bits == 4 &&
            code[2].operands[3].index == code[1].operands[0].index);
  cr_assert_eq(code[3].operands[1].index, code[2].operands[0].index);
  cr_assert(code[4].opcode == PTX_OP_ADD && code[4].operands[2].bits == 4 &&
            code[5].operands[1].index == code[4].operands[0].index);
}

Test(instruction, has_a_class) {
  static const char *const classes[] = {"integer",          "float", "double", "half",
                                        "special_function", "load"};
  const ptx_instruction *code =
      code_of("add.u32 %r0, 1, 2; add.f32 %f0, %f0, %f0; neg.f64 %fd0, %fd0; abs.bf16 %h0, %h0; "
              "sqrt.rn.f32 %f0, %f0; ld.param.u64 %rd0, [in];");
  for (size_t i = 0; i < COUNT_OF(classes); i++)
    cr_assert_str_eq(ptx_class_name(ptx_instruction_class(&code[i])), classes[i]);
}

static void require_blocks(const uint32_t *got, uint32_t count, const char *wanted) {
  char text[16] = "";
  for (uint32_t i = 0; i < count; i++) text[i] = (char)('0' + got[i]);
  cr_assert_str_eq(text, wanted);
}

Test(instruction, forms_a_flow_graph) {
  static const struct {
    const char *successors, *predecessors;
    bool exits;
  } wanted[] = {{"1", "", false},
                {"12", "013", false},
                {"3", "1", true},
                {"14", "2", false},
                {"", "3", true}};
  code_of("mov.u32 %r0, 0; loop: add.u32 %r0, %r0, 1; unused: @%p0 bra loop; @%p1 ret;"
          "list: .branchtargets loop, last, loop; brx.idx %r0, list; last: mov.u32 %r0, 1;");
  ptx_cfg *cfg = ptx_cfg_build(ptx_find_function(module, "k"));
  cr_assert_eq(cfg->block_count, COUNT_OF(wanted));
  for (size_t i = 0; i < COUNT_OF(wanted); i++) {
    const ptx_block *block = &cfg->blocks[i];
    require_blocks(block->successors, block->successor_count, wanted[i].successors);
    require_blocks(block->predecessors, block->predecessor_count, wanted[i].predecessors);
    cr_assert_eq(block->exits, wanted[i].exits);
  }
  cr_assert(cfg->blocks[1].first == 1 && cfg->blocks[1].end == 3 && cfg->block_of[2] == 1);
  cr_assert_str_eq(cfg->blocks[1].label, "loop");
  ptx_cfg_free(cfg);
}

Test(instruction, forms_no_blocks_when_there_are_none) {
  code_of("end:");
  ptx_cfg *cfg = ptx_cfg_build(ptx_find_function(module, "k"));
  cr_assert_eq(cfg->block_count, 0);
  ptx_cfg_free(cfg);
}
