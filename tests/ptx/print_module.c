// Prints a whole module: its header, declarations, initial values and bodies.
#include <inttypes.h>
#include <string.h>

#include "base/mem.h"
#include "ptx/printer.h"
#include "tests/ptx/print_module.h"

static const char *const linkages[] = {"", ".visible ", ".extern ", ".weak ", ".common "};

// The target loses its debug option, which would call for the DWARF sections.
static void print_header(strbuf *text, const ptx_module *module) {
  const ptx_target *target = &module->target;
  strbuf_printf(text, ".version %u.%u\n.target sm_%u%.1s%s\n.address_size %u\n\n",
                module->version / 10, module->version % 10, target->sm, &target->suffix,
                target->texmode_independent ? ", texmode_independent" : "", module->address_size);
}

static void print_file(strbuf *text, const ptx_file *file) {
  strbuf_printf(text, ".file %u \"", file->number);
  for (const unsigned char *c = (const unsigned char *)file->name; *c; c++) {
    if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
      strbuf_printf(text, "\\%03o", *c);
    else
      strbuf_putc(text, (char)*c);
  }
  strbuf_puts(text, "\"\n");
}

static void print_declaration(ptx_printer *printer, const ptx_variable *variable) {
  strbuf *text = &printer->text;
  uint64_t element = (uint64_t)ptx_type_size(variable->type) * variable->vector;
  strbuf_printf(text, ".%s ", ptx_space_name(variable->space));
  if (variable->is_managed) strbuf_puts(text, ".attribute(.managed) ");
  if (variable->alignment != element) strbuf_printf(text, ".align %u ", variable->alignment);
  if (variable->vector > 1) strbuf_printf(text, ".v%u ", variable->vector);
  strbuf_printf(text, ".%s ", ptx_type_name(variable->type));
  if (variable->is_pointer) strbuf_puts(text, ".ptr ");
  if (variable->pointee_space) strbuf_printf(text, ".%s ", ptx_space_name(variable->pointee_space));
  if (variable->pointee_alignment) strbuf_printf(text, ".align %u ", variable->pointee_alignment);
  ptx_print_variable_name(printer, variable);
  if (variable->is_array && variable->size)
    strbuf_printf(text, "[%" PRIu64 "]", variable->size / element);
  else if (variable->is_array)
    strbuf_puts(text, "[]");
}

static void print_relocation(ptx_printer *printer, const ptx_relocation *relocation) {
  strbuf *text = &printer->text;
  if (relocation->size == 1)
    strbuf_printf(text, "0x%" PRIX64 "(", UINT64_C(0xFF) << relocation->shift);
  if (relocation->generic) strbuf_puts(text, "generic(");
  if (relocation->variable)
    ptx_print_variable_name(printer, relocation->variable);
  else
    strbuf_puts(text, relocation->function->name);
  if (relocation->generic) strbuf_putc(text, ')');
  if (relocation->addend) strbuf_printf(text, "+%" PRId64, relocation->addend);
  if (relocation->size == 1) strbuf_putc(text, ')');
}

// `*next` counts the relocations printed so far.
static void print_scalar(ptx_printer *printer, const ptx_variable *variable, uint64_t offset,
                         uint32_t *next) {
  if (*next < variable->relocation_count && variable->relocations[*next].offset == offset) {
    print_relocation(printer, &variable->relocations[(*next)++]);
    return;
  }
  ptx_operand value = {.kind = PTX_OPERAND_IMMEDIATE, .type = variable->type};
  for (unsigned i = 0; i < ptx_type_size(variable->type) && i < sizeof value.bits &&
                       offset + i < variable->initializer_size;
       i++)
    value.bits |= (uint64_t)variable->initializer[offset + i] << 8 * i;
  ptx_print_operand(printer, &value);
}

static void print_initializer(ptx_printer *printer, const ptx_variable *variable) {
  strbuf *text = &printer->text;
  uint32_t next = 0;
  strbuf_puts(text, variable->is_array ? " = {" : " = ");
  for (uint64_t offset = 0; offset < variable->initializer_size;) {
    if (offset > 0) strbuf_puts(text, ", ");
    if (variable->vector > 1) strbuf_putc(text, '{');
    for (unsigned i = 0; i < variable->vector; i++, offset += ptx_type_size(variable->type)) {
      if (i > 0) strbuf_puts(text, ", ");
      print_scalar(printer, variable, offset, &next);
    }
    if (variable->vector > 1) strbuf_putc(text, '}');
  }
  if (variable->is_array) strbuf_putc(text, '}');
}

static void print_variable(ptx_printer *printer, const ptx_variable *variable,
                           ptx_linkage linkage) {
  strbuf_puts(&printer->text, variable->owner ? "\t" : linkages[linkage]);
  print_declaration(printer, variable);
  if (variable->initializer_size > 0 && linkage != PTX_LINKAGE_EXTERN)
    print_initializer(printer, variable);
  strbuf_puts(&printer->text, ";\n");
}

static bool refers_forward(const ptx_variable *variable) {
  for (uint32_t i = 0; i < variable->relocation_count; i++) {
    const ptx_variable *target = variable->relocations[i].variable;
    if (target && target->index > variable->index) return true;
  }
  return false;
}

static void print_module_variables(ptx_printer *printer, const ptx_module *module) {
  bool needs_declarations = false;
  for (uint32_t i = 0; i < module->variable_count; i++)
    needs_declarations |= !module->variables[i]->owner && refers_forward(module->variables[i]);
  for (uint32_t i = 0; needs_declarations && i < module->variable_count; i++)
    if (!module->variables[i]->owner)
      print_variable(printer, module->variables[i], PTX_LINKAGE_EXTERN);
  for (uint32_t i = 0; i < module->variable_count; i++)
    if (!module->variables[i]->owner)
      print_variable(printer, module->variables[i], module->variables[i]->linkage);
}

static void print_parameters(ptx_printer *printer, const ptx_variable *const *list,
                             uint32_t count) {
  strbuf_putc(&printer->text, '(');
  for (uint32_t i = 0; i < count; i++) {
    if (i > 0) strbuf_puts(&printer->text, ", ");
    print_declaration(printer, list[i]);
  }
  strbuf_putc(&printer->text, ')');
}

static void print_extents(strbuf *text, const char *directive, const uint32_t extents[3]) {
  if (extents[0])
    strbuf_printf(text, " .%s %u, %u, %u", directive, extents[0], extents[1], extents[2]);
}

// Only a kernel's definition may have these.
static void print_directives(strbuf *text, const ptx_directives *directives) {
  print_extents(text, "maxntid", directives->maxntid);
  print_extents(text, "reqntid", directives->reqntid);
  print_extents(text, "reqnctapercluster", directives->reqnctapercluster);
  if (directives->maxnreg) strbuf_printf(text, " .maxnreg %u", directives->maxnreg);
  if (directives->minnctapersm) strbuf_printf(text, " .minnctapersm %u", directives->minnctapersm);
  if (directives->maxclusterrank)
    strbuf_printf(text, " .maxclusterrank %u", directives->maxclusterrank);
  if (directives->explicitcluster) strbuf_puts(text, " .explicitcluster");
  if (directives->blocksareclusters) strbuf_puts(text, " .blocksareclusters");
}

static void print_signature(ptx_printer *printer, const ptx_function *function) {
  static const char *const kinds[] = {".entry ", ".func ", ".callprototype "};
  strbuf *text = &printer->text;
  strbuf_printf(text, "%s%s", linkages[function->linkage], kinds[function->kind]);
  if (function->result_count > 0) {
    print_parameters(printer, function->results, function->result_count);
    strbuf_putc(text, ' ');
  }
  strbuf_puts(text, function->kind == PTX_FUNCTION_PROTOTYPE ? "_ " : function->name);
  print_parameters(printer, function->parameters, function->parameter_count);
  if (function->directives.noreturn) strbuf_puts(text, " .noreturn");
}

// Declares the prototype or the list of targets that an instruction ends with.
static void print_targets(ptx_printer *printer, uint32_t index) {
  const ptx_instruction *instruction = &printer->function->instructions[index];
  bool is_branch = instruction->opcode == PTX_OP_BRX_IDX;
  if (!is_branch && (instruction->opcode != PTX_OP_CALL || instruction->operand_count < 4)) return;
  const ptx_operand *targets = &instruction->operands[instruction->operand_count - 1];
  if (targets->kind == PTX_OPERAND_VARIABLE) return;
  strbuf_printf(&printer->text, "%sT%u: ", printer->prefix, index);
  if (targets->kind == PTX_OPERAND_FUNCTION)
    print_signature(printer, targets->function);
  else
    strbuf_puts(&printer->text, is_branch ? ".branchtargets " : ".calltargets ");
  for (uint32_t i = 0; targets->kind == PTX_OPERAND_LIST && i < targets->count; i++) {
    if (i > 0) strbuf_puts(&printer->text, ", ");
    ptx_print_operand(printer, &targets->elements[i]);
  }
  strbuf_puts(&printer->text, ";\n");
}

// A .loc can name only a call site that an earlier one gave, so the outermost comes first.
static void print_location(ptx_printer *printer, const ptx_module *module, uint32_t index) {
  uint32_t depth = 0;
  for (uint32_t at = index; at; at = module->locations[at].inlined_at) depth++;
  uint32_t *chain = mem_calloc(depth, sizeof *chain);
  printer->text.failed |= !chain;
  for (uint32_t i = depth, at = index; chain && i-- > 0; at = module->locations[at].inlined_at)
    chain[i] = at;
  for (uint32_t i = 0; chain && i < depth; i++) {
    const ptx_location *place = &module->locations[chain[i]];
    const ptx_location *site = &module->locations[place->inlined_at];
    strbuf_printf(&printer->text, "\t.loc %u %u %u", place->file, place->line, place->column);
    if (i > 0)
      strbuf_printf(&printer->text, ", function_name %sF, inlined_at %u %u %u", printer->prefix,
                    site->file, site->line, site->column);
    strbuf_putc(&printer->text, '\n');
    printer->has_inlining |= i > 0;
  }
  mem_free(chain);
}

static void print_code(ptx_printer *printer, const ptx_module *module) {
  const ptx_function *function = printer->function;
  uint32_t label = 0;
  uint32_t location = 0;
  for (uint32_t i = 0; i <= function->instruction_count; i++) {
    uint32_t first_label = label;
    while (label < function->label_count && function->labels[label].instruction == i) label++;
    if (label > first_label) strbuf_printf(&printer->text, "%sL%u:\n", printer->prefix, i);
    if (i == function->instruction_count) break;
    const ptx_instruction *instruction = &function->instructions[i];
    if (instruction->location != location) print_location(printer, module, instruction->location);
    location = instruction->location;
    print_targets(printer, i);
    strbuf_putc(&printer->text, '\t');
    ptx_print_instruction(printer, instruction);
    strbuf_putc(&printer->text, '\n');
  }
}

static void print_definition(ptx_printer *printer, const ptx_module *module,
                             const ptx_function *function) {
  printer->function = function;
  strbuf_putc(&printer->text, '\n');
  print_signature(printer, function);
  print_directives(&printer->text, &function->directives);
  strbuf_puts(&printer->text, "\n{\n");
  for (uint32_t i = 0; i < function->register_count; i++)
    if (!ptx_parameter_in_register(function, i))
      strbuf_printf(&printer->text, "\t.reg .%s %sr%u;\n",
                    ptx_type_name(function->registers[i].type), printer->prefix, i);
  for (uint32_t i = 0; i < function->variable_count; i++)
    print_variable(printer, function->variables[i], PTX_LINKAGE_INTERNAL);
  print_code(printer, module);
  strbuf_puts(&printer->text, "}\n");
}

// Everything is declared first, so that the order of what follows does not matter.
static void print_contents(ptx_printer *printer, const ptx_module *module) {
  strbuf *text = &printer->text;
  print_header(text, module);
  for (uint32_t i = 0; i < module->function_count; i++) {
    print_signature(printer, module->functions[i]);
    strbuf_puts(text, ";\n");
  }
  print_module_variables(printer, module);
  for (uint32_t i = 0; i < module->function_count; i++)
    if (module->functions[i]->is_defined) print_definition(printer, module, module->functions[i]);
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    if (function->alias)
      strbuf_printf(text, ".alias %s, %s;\n", function->name, function->alias->name);
  }
  for (uint32_t i = 0; i < module->file_count; i++) print_file(text, &module->files[i]);
  if (printer->has_inlining)
    strbuf_printf(text, ".section .debug_str {\n%sF:\n.b8 0\n}\n", printer->prefix);
}

// The length of the shortest of "%", "%_", "%__" and so on that `name` does not start with.
static size_t prefix_length_for(const char *name) {
  return name[0] == '%' ? strspn(name + 1, "_") + 2 : 1;
}

static char *choose_prefix(const ptx_module *module) {
  size_t length = 1;
  for (uint32_t i = 0; i < module->function_count; i++)
    length = max_u64(length, prefix_length_for(module->functions[i]->name));
  for (uint32_t i = 0; i < module->variable_count; i++) {
    const ptx_variable *variable = module->variables[i];
    if (!variable->owner ||
        (variable->role != PTX_ROLE_PLAIN && variable->owner->kind != PTX_FUNCTION_PROTOTYPE))
      length = max_u64(length, prefix_length_for(variable->name));
  }
  char *prefix = mem_calloc(length + 1, 1);
  if (!prefix) return NULL;
  memset(prefix, '_', length);
  prefix[0] = '%';
  return prefix;
}

char *ptx_print_module(const ptx_module *module) {
  char *prefix = choose_prefix(module);
  if (!prefix) return NULL;
  ptx_printer printer = {.prefix = prefix};
  print_contents(&printer, module);
  mem_free(prefix);
  return strbuf_take(&printer.text);
}

void ptx_print_free(char *text) { mem_free(text); }
