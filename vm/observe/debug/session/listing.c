// Lines of source and of PTX.
#include "base/error.h"
#include "base/text.h"
#include "vm/observe/debug/session/session.h"

enum { LINES = 10 };

// Gives how many there were.
static uint32_t append_source(session *s, const char *file, uint32_t first, uint32_t last,
                              strbuf *out) {
  const char *line = debug_source_line(s->symbols, file, first);
  uint32_t number = first;
  for (; line && *line && number <= last; number++, line = strchr(line, '\n') + 1) {
    const char *text = arena_strndup(&s->scratch, line, strcspn(line, "\n") + 1);
    strbuf_printf(out, "%u\t", number);
    if (text) text_append_printable_lines(out, text);
  }
  return number - first;
}

static void append_instruction(session *s, const debug_code *code, bool is_here, strbuf *out) {
  strbuf_printf(out, "%s%u\t", is_here ? "=> " : "   ", code->instruction->line);
  debug_append_statement(out, s->symbols, code, &(debug_place){.file = ""});
  strbuf_putc(out, '\n');
}

// PTX that is not in a file of its own is printed from its instructions.
static uint32_t append_ptx(session *s, uint32_t first, uint32_t last, strbuf *out) {
  const ptx_module *module = vm_kernel_module(s->timeline.kernel);
  size_t length = out->length;
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    for (uint32_t j = 0; j < function->instruction_count; j++) {
      debug_code code = {module, function, &function->instructions[j]};
      if (code.instruction->line >= first && code.instruction->line <= last)
        append_instruction(s, &code, s->now && s->now->at.instruction == code.instruction, out);
    }
  }
  return out->length > length ? last - first + 1 : 0;
}

static ptxvm_status note_first(void *user, uint32_t serial, const debug_code *code,
                               const debug_place *place) {
  location *where = user;
  (void)serial;
  if (!where->file)
    *where = (location){place->file, place->line, !debug_has_lines(code->module), where->function};
  return PTXVM_OK;
}

static ptxvm_status find_centre(session *s, request *r, const char *text, location *where) {
  frame f;
  if (!*text && s->now) {
    TRY(frame_of_request(s, r, &f));
    *where = (location){frame_place(&f)->file, frame_place(&f)->line,
                        !debug_has_lines(f.probe.module), NULL};
    return PTXVM_OK;
  }
  TRY(location_parse(s, *text ? text : vm_kernel_function(s->timeline.kernel)->name, false, where));
  location first = {0};
  if (!where->function) return PTXVM_OK;
  TRY(location_visit(s, where, note_first, &first));
  if (!first.file) return refuse("this kernel runs no function named %s", where->function);
  *where = first;
  return PTXVM_OK;
}

// list := [location [',' line]]. With none it shows the lines around the stop, and then the next.
ptxvm_status handle_list(session *s, request *r) {
  const char *comma = strrchr(r->text, ',');
  uint64_t last = 0;
  if (comma && !text_to_u64(comma + 1 + strspn(comma + 1, " "), &last)) comma = NULL;
  const char *text =
      comma ? arena_strndup(&s->scratch, r->text, (size_t)(comma - r->text)) : r->text;
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  location where = s->listed;
  if (*text || !where.file) {
    TRY(find_centre(s, r, text, &where));
    if (!comma) where.line = where.line > LINES / 2 ? where.line - LINES / 2 : 1;
  }
  last = min_u64(comma ? last : (uint64_t)where.line + LINES - 1, UINT32_MAX - 1);
  const char *whole = debug_source_text(s->symbols, where.file);
  bool is_printed = where.is_ptx && !(whole && strstr(whole, ".version"));
  if (!whole && !is_printed)
    return refuse("cannot read the source, %s", *where.file ? where.file : "which is not known");
  uint32_t count = is_printed ? append_ptx(s, where.line, (uint32_t)last, &r->out)
                              : append_source(s, where.file, where.line, (uint32_t)last, &r->out);
  if (count == 0)
    return refuse("there is nothing at line %u of %s", where.line, basename(where.file));
  where.line += count;
  s->listed = where;
  return PTXVM_OK;
}

// The instructions around the one in hand, under the lines that they come from.
ptxvm_status handle_disassemble(session *s, request *r) {
  frame f;
  TRY(frame_of_request(s, r, &f));
  debug_code code = debug_code_of(&f.probe);
  uint32_t here = (uint32_t)(code.instruction - code.function->instructions);
  debug_place previous = {0};
  for (uint32_t i = here > LINES ? here - LINES : 0;
       i <= here + LINES && i < code.function->instruction_count; i++) {
    code.instruction = &code.function->instructions[i];
    debug_place place = debug_users_place(s->symbols, &code);
    if (debug_has_lines(code.module) && !debug_same_line(&place, &previous))
      append_source(s, place.file, place.line, place.line, &r->out);
    previous = place;
    append_instruction(s, &code, i == here, &r->out);
  }
  return PTXVM_OK;
}
