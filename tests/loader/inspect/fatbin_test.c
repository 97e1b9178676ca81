// The fatbin reader, the driver's choice of an entry, and the search after damage.
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "loader/image/catalog.h"
#include "tests/loader/inspect/samples.h"

static fatbin read_fatbin(const image_source *source) {
  fatbin bin;
  image_fault fault;
  cr_assert(fatbin_read(source, 0, source->size, &bin, &fault), "%s", fault.reason);
  return bin;
}

static void check_entries(const char *name, fatbin_compression compression, const char *arch) {
  sample file = sample_load(name);
  image_source source = image_source_of_memory(file.bytes, file.size);
  fatbin bin = read_fatbin(&source);
  image_buffer content = {0};
  image_fault fault;
  cr_assert(bin.entry_count == 2 && image_validate(file.bytes, file.size, &fault));
  for (size_t i = 0; i < bin.entry_count; i++) {
    const fatbin_entry *entry = &bin.entries[i];
    cr_expect_eq(entry->compression, compression);
    cr_expect_str_eq(image_arch_format(entry->arch).text, arch);
    cr_assert(fatbin_expand(&source, entry, FATBIN_EXPANSION_LIMIT, &content, &fault));
    cr_expect_eq(image_recognise(content.bytes, content.size), entry->format);
    cr_expect(!fatbin_expand(&source, entry, 100, &content, &fault) &&
              fault.kind == IMAGE_FAULT_LIMIT);
  }
  image_buffer_free(&content);
  fatbin_free(&bin);
  free(file.bytes);
}

Test(fatbin, expands_zstd) { check_entries("zstd.fatbin", FATBIN_ZSTD, "sm_80"); }
Test(fatbin, expands_lz4) { check_entries("lz4.fatbin", FATBIN_LZ4, "sm_80"); }
Test(fatbin, reads_plain_entries) { check_entries("plain.fatbin", FATBIN_PLAIN, "sm_100f"); }

Test(fatbin, is_found_through_nvccs_wrapper) {
  sample file = sample_load("zstd.fatbin");
  const struct {
    uint32_t magic, version;
    const void *data, *unused;
  } wrapper = {0x466243b1, 1, file.bytes, NULL};
  const void *bytes = NULL;
  size_t size = 0;
  cr_expect_eq(image_from_pointer(&wrapper, &bytes, &size), IMAGE_FATBIN);
  cr_expect(bytes == file.bytes && size == file.size);
  free(file.bytes);
}

// `list` is like "c80 p75" for a cubin and PTX. Returns the word that is picked, or the reason.
static const char *pick(const char *list, unsigned sm, fatbin_pick_mode mode) {
  static char answer[512];
  fatbin_entry entries[8] = {0};
  char words[8][8] = {0};
  fatbin bin = {.entries = entries};
  for (const char *at = list; *at; at += strspn(at, " "), bin.entry_count++) {
    size_t length = strcspn(at, " ");
    memcpy(words[bin.entry_count], at, length);
    entries[bin.entry_count].format = *at == 'c' ? IMAGE_CUBIN : IMAGE_PTX;
    cr_assert(image_arch_parse(words[bin.entry_count] + 1, &entries[bin.entry_count].arch));
    at += length;
  }
  const fatbin_entry *entry = fatbin_pick(&bin, sm, mode, answer, sizeof answer);
  if (entry) memcpy(answer, words[entry - entries], sizeof words[0]);
  return answer;
}

Test(fatbin, picks_as_the_driver_does) {
  const struct {
    const char *list;
    unsigned sm;
    const char *answer;
  } cases[] = {
      {"p86 c75 c80 c90", 86, "c80"},
      {"c80 c86 c89", 86, "c86"},
      {"p75 p80 c80", 90, "p80"},
      {"c90 c90a", 90, "c90a"},
      {"c100f p90", 103, "c100f"},
      {"p100f p90", 120, "p90"},
      {"c101", 110, "c101"},
      {"c86 p90", 80, "sm_86 cubin needs a newer GPU"},
      {"c90a p90a", 100, "runs on that GPU only"},
      {"c80", 90, "no PTX to compile"},
      {"c87", 89, "no image fits sm_89"},
      {"", 90, "empty"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const char *answer = pick(cases[i].list, cases[i].sm, FATBIN_PICK_ANY);
    cr_expect(strstr(answer, cases[i].answer), "%s on sm_%u: %s", cases[i].list, cases[i].sm,
              answer);
  }
  cr_expect_str_eq(pick("c90 p80", 90, FATBIN_PICK_PTX), "p80");
}

Test(arch, refuses_what_is_not_one) {
  const char *const bad[] = {"", "sm_", "sm_9", "sm_90x", "sm_90af", "sm_99999999999", "-90"};
  image_arch arch;
  for (size_t i = 0; i < COUNT_OF(bad); i++)
    cr_expect_not(image_arch_parse(bad[i], &arch), "%s", bad[i]);
  cr_expect(image_arch_parse("8.6", &arch) && arch.sm == 86);
}

static catalog read_catalog(sample file) {
  image_source source = image_source_of_memory(file.bytes, file.size);
  catalog found;
  image_fault fault;
  cr_assert(catalog_read(&source, &found, &fault), "%s", fault.reason);
  return found;
}

static size_t entries_within(const catalog *found, size_t size) {
  size_t count = 0;
  for (size_t i = 0; i < found->entry_count; i++)
    count += round_up(found->entries[i].payload_offset + found->entries[i].stored_size, 8) <= size;
  return count;
}

static void check_truncations(const char *name) {
  sample file = sample_load(name);
  catalog whole = read_catalog(file);
  cr_assert(whole.fault_count == 0 && whole.entry_count == 2);
  for (size_t size = 9; size < file.size; size += 37) {
    sample part = sample_cut(file, size);
    catalog found = read_catalog(part);
    cr_assert(found.fault_count > 0 && found.entry_count == entries_within(&whole, size),
              "%s cut at %zu", name, size);
    catalog_free(&found);
    free(part.bytes);
  }
  catalog_free(&whole);
  free(file.bytes);
}

Test(catalog, a_truncated_fatbin_keeps_its_whole_entries) { check_truncations("zstd.fatbin"); }
Test(catalog, a_truncated_object_keeps_its_whole_entries) { check_truncations("sample.o"); }

Test(catalog, an_archive_that_is_cut_anywhere_is_damaged) {
  sample file = sample_load("sample.a");
  for (size_t size = 9; size < file.size; size += 202) { // Members start at even offsets.
    sample part = sample_cut(file, size);
    catalog found = read_catalog(part);
    cr_assert_gt(found.fault_count, 0, "cut at %zu", size);
    catalog_free(&found);
    free(part.bytes);
  }
  free(file.bytes);
}

Test(catalog, entries_after_a_damaged_header_are_found) {
  sample file = sample_load("zstd.fatbin");
  memset(file.bytes + FATBIN_HEADER_SIZE, 0xff, 16);
  catalog found = read_catalog(file);
  cr_assert(found.fault_count == 1 && found.entry_count == 1);
  cr_expect_eq(found.faults[0].offset, FATBIN_HEADER_SIZE);
  catalog_free(&found);
  free(file.bytes);
}

Test(catalog, an_archive_holds_objects_and_bare_cubins) {
  sample file = sample_load("sample.a");
  catalog found = read_catalog(file);
  cr_assert(found.fault_count == 0 && found.module_count == 2 && found.entry_count == 3);
  cr_expect_str_eq(found.modules[0].member, "sample.o");
  cr_expect(found.modules[0].relocatable);
  cr_expect(found.entries[0].format == IMAGE_LTOIR || found.entries[1].format == IMAGE_LTOIR);
  cr_expect(found.modules[1].bare && catalog_module_of(&found, 2) == 1);
  catalog_free(&found);
  free(file.bytes);
}
