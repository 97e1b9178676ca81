#include <ctype.h>

#include "loader/image/find_ptx.h"
#include "tools/exec/hooks/hooks.h"

static const char *skip_blanks(const char *at) {
  while (*at != '\n' && isspace((unsigned char)*at)) at++;
  return at;
}

// Each line that was kept is the same line of the text, but for blanks and a comment after it.
static bool was_made_from(const char *kept, size_t size, const char *ptx) {
  if (kept[size - 1] != '\0') return false;
  for (const char *end = kept + size; kept < end; kept += strlen(kept) + 1) {
    const char *line = skip_blanks(kept);
    ptx = skip_blanks(ptx);
    const size_t length = strlen(line);
    if (strncmp(line, ptx, length) != 0) return false;
    ptx = strchrnul(ptx, '\n');
    ptx += *ptx != '\0';
  }
  return true;
}

static bool starts_with(const char *line, const char *start) {
  return strncmp(skip_blanks(line), start, strlen(start)) == 0;
}

// LLVM gives each line of inline assembly the next line of the source. Triton's loads and stores
// are such assembly, written by no one, so there they keep the line of their statement.
static void append_lines(strbuf *out, const char *ptx) {
  bool is_inline = false;
  for (const char *line = ptx, *end = ptx; *end; line = end + 1) {
    end = strchrnul(line, '\n');
    is_inline |= starts_with(line, "// begin inline asm");
    is_inline &= !starts_with(line, "// end inline asm");
    if (!is_inline || !starts_with(line, ".loc\t")) strbuf_append(out, line, (size_t)(end - line));
    strbuf_putc(out, '\0');
  }
}

// The text goes at the end of the file. A new section table follows it, since a cubin's length is
// taken from its tables.
static void replace_section(const cubin_elf *elf, size_t index, const char *ptx, strbuf *out) {
  strbuf_append(out, elf->bytes, elf->size);
  const size_t start = out->length;
  append_lines(out, ptx);
  const size_t size = out->length - start;
  while (out->length % sizeof(uint64_t) && !out->failed) strbuf_putc(out, '\0');
  const Elf64_Off table = out->length;
  for (size_t i = 0; i < elf->file.section_count; i++) {
    Elf64_Shdr header = elf->file.sections[i].header;
    if (i == index) header.sh_offset = start, header.sh_size = size;
    strbuf_append(out, &header, sizeof header);
  }
  if (!out->failed) memcpy(out->data + offsetof(Elf64_Ehdr, e_shoff), &table, sizeof table);
}

void cubin_restore_lines(strbuf *cubin, const char *ptx) {
  if (!cubin->length || !strstr(ptx, ".loc")) return;
  cubin_elf elf;
  image_fault fault;
  strbuf restored = {0};
  const bool is_sound = cubin_elf_read(cubin->data, cubin->length, &elf, &fault);
  for (size_t i = 0; is_sound && !restored.data && i < elf.file.section_count; i++) {
    const elf_section *section = &elf.file.sections[i];
    if (!cubin_section_is_ptx(section)) continue;
    const char *kept = cubin->data + section->header.sh_offset;
    if (was_made_from(kept, cubin_unit_size(kept, section->header.sh_size), ptx))
      replace_section(&elf, i, ptx, &restored);
  }
  cubin_elf_free(&elf);
  const bool is_done = restored.data && !restored.failed;
  strbuf_free(is_done ? cubin : &restored);
  if (is_done) *cubin = restored;
}

bool cubin_has_source_lines(const strbuf *cubin) {
  static const char NAME[] = "\0.debug_line";
  return cubin->length && memmem(cubin->data, cubin->length, NAME, sizeof NAME);
}
