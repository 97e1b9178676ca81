// Demangling, and matching the names that people type.
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "loader/image/demangle.h"
#include "tests/support/support.h"

static void expect_demangled(const char *symbol, const char *expected) {
  char *name = image_demangle(symbol);
  cr_expect_str_eq(name, expected);
  mem_free(name);
}

Test(demangle, leaves_other_names_alone) {
  expect_demangled("_Z5scaleIfLi4EEvPT_", "void scale<float, 4>(float*)");
  expect_demangled("f", "f");
  expect_demangled("_Znonsense", "_Znonsense");
}

// Each parameter is a template that holds the one before it twice.
Test(demangle, gives_up_on_a_name_that_doubles_thirty_times) {
  char symbol[1024] = "_Z1f1AI1BS0_E";
  for (int level = 1; level < 32; level++) {
    char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUV"[level];
    snprintf(symbol + strlen(symbol), 16, "S_IS%c_S%c_E", previous, previous);
    char text[IMAGE_DEMANGLED_SIZE];
    if (level == 2) cr_assert(image_demangle_into(symbol, text));
  }
  expect_demangled(symbol, symbol);
}

Test(demangle, matches_names_as_people_write_them) {
  const char *scale = "_ZN2ns5scaleIfLj4EEEvPT_"; // void ns::scale<float, 4u>(float*)
  const struct {
    const char *name, *symbol;
    image_name_match match;
  } cases[] = {
      {scale, scale, IMAGE_NAME_SYMBOL},
      {"ns::scale<float,4>", scale, IMAGE_NAME_FULL},
      {"void ns::scale< float, 4u >(float *)", scale, IMAGE_NAME_FULL},
      {"scale<float, 4>", scale, IMAGE_NAME_PARTIAL},
      {"scale", scale, IMAGE_NAME_PARTIAL},
      {"cale", scale, IMAGE_NAME_DIFFERS},
      {"scale<float, 40>", scale, IMAGE_NAME_DIFFERS},
      {"", scale, IMAGE_NAME_DIFFERS},
      {"f<uint32_t, 7>", "_Z1fIjLc7EEvv", IMAGE_NAME_FULL},
      {"k", "_ZN12_GLOBAL__N_11kEv", IMAGE_NAME_FULL},
      {"k(int)", "_Z1kf", IMAGE_NAME_DIFFERS},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    cr_expect_eq(image_match_name(cases[i].name, cases[i].symbol), cases[i].match, "'%s'",
                 cases[i].name);
}
