// NVRTC drops the white space around each flag. A value follows '=', or is the next flag; after a
// one-letter name it may also follow at once, or after spaces.
#include "loader/jit/raw_flags.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"

typedef struct span {
  const char *text;
  int length;
} span;

typedef enum flag_kind {
  INCLUDE_PATH,
  PRE_INCLUDE,
  DEFINE,
  FTZ,
  PREC_DIV,
  PREC_SQRT,
  FMAD,
  MAX_REGISTERS,
  PTXAS_OPTIONS,
  ARCHITECTURE,
  FIRST_WITHOUT_VALUE,
  LINK_TIME = FIRST_WITHOUT_VALUE,
  FAST_MATH,
  LINE_INFO,
  DEBUG,
  OTHER,
} flag_kind;

static const struct {
  const char *short_name, *long_name, *linker_name;
} KINDS[OTHER] = {
    [INCLUDE_PATH] = {"-I", "--include-path", NULL},
    [PRE_INCLUDE] = {"-include", "--pre-include", NULL},
    [DEFINE] = {"-D", "--define-macro", NULL},
    [FTZ] = {"-ftz", "--ftz", "-ftz"},
    [PREC_DIV] = {"-prec-div", "--prec-div", "-prec-div"},
    [PREC_SQRT] = {"-prec-sqrt", "--prec-sqrt", "-prec-sqrt"},
    [FMAD] = {"-fmad", "--fmad", "-fma"},
    [MAX_REGISTERS] = {"-maxrregcount", "--maxrregcount", "-maxrregcount"},
    [PTXAS_OPTIONS] = {"-Xptxas", "--ptxas-options", "-Xptxas"},
    [ARCHITECTURE] = {"-arch", "--gpu-architecture", NULL},
    [LINK_TIME] = {"-dlto", "--dlink-time-opt", NULL},
    [FAST_MATH] = {"-use_fast_math", "--use_fast_math", NULL},
    [LINE_INFO] = {"-lineinfo", "--generate-line-info", "-lineinfo"},
    [DEBUG] = {"-G", "--device-debug", "-g"},
};

typedef struct flag {
  flag_kind kind;
  span whole, value;
} flag;

static span trimmed(const char *text) {
  while (isspace((unsigned char)*text)) text++;
  size_t length = strlen(text);
  while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
  return (span){text, (int)length};
}

// The length of `name` if the flag is that option, or else 0.
static int match(span whole, flag_kind kind, const char *name) {
  int length = (int)strlen(name);
  if (whole.length < length || strncmp(whole.text, name, (size_t)length) != 0) return 0;
  bool has_value = kind < FIRST_WITHOUT_VALUE && (whole.text[length] == '=' || length == 2);
  return whole.length == length || has_value ? length : 0;
}

// Reads the flag at `*at`, and moves past it and its value.
static flag next_flag(const ptxvm_compile_options *options, size_t *at) {
  flag read = {.whole = trimmed(options->flags[(*at)++]), .value = {"", 0}};
  int skip = 0;
  for (; read.kind < OTHER; read.kind++)
    if ((skip = match(read.whole, read.kind, KINDS[read.kind].long_name)) ||
        (skip = match(read.whole, read.kind, KINDS[read.kind].short_name)))
      break;
  if (read.kind >= FIRST_WITHOUT_VALUE) return read;
  if (skip < read.whole.length) {
    skip += read.whole.text[skip] == '=' ? 1 : (int)strspn(read.whole.text + skip, " ");
    read.value = (span){read.whole.text + skip, read.whole.length - skip};
  } else if (*at < options->flag_count) {
    read.value = trimmed(options->flags[(*at)++]);
  }
  return read;
}

ptxvm_status jit_flags_check(const ptxvm_compile_options *options) {
  for (size_t at = 0; at < options->flag_count;) {
    flag read = next_flag(options, &at);
    if (read.kind == ARCHITECTURE || read.kind == LINK_TIME)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "%s cannot be a raw flag: use the arch or lto option", read.whole.text);
  }
  return PTXVM_OK;
}

static bool uses_other_files(const char *text) {
  return text[0] == '-' && (strstr(text, "-pch") || strstr(text, "-options-file") ||
                            strstr(text, "-optf") || strstr(text, "-time"));
}

ptxvm_status jit_preprocessing_read(const ptxvm_compile_options *options,
                                    jit_preprocessing *result) {
  *result = (jit_preprocessing){0};
  jit_list *const lists[] = {[INCLUDE_PATH] = &result->include_dirs,
                             [PRE_INCLUDE] = &result->pre_includes,
                             [DEFINE] = &result->defines};
  jit_list_add_all(&result->include_dirs, options->include_dirs, options->include_dir_count);
  jit_list_add_all(&result->defines, options->defines, options->define_count);
  for (size_t at = 0; at < options->flag_count;) {
    flag read = next_flag(options, &at);
    if (read.kind < COUNT_OF(lists))
      jit_list_printf(lists[read.kind], "%.*s", read.value.length, read.value.text);
    else
      result->uses_other_files |=
          uses_other_files(read.whole.text) || uses_other_files(read.value.text);
  }
  for (size_t i = 0; i < COUNT_OF(lists); i++) TRY(jit_list_status(lists[i]));
  return PTXVM_OK;
}

void jit_preprocessing_free(jit_preprocessing *preprocessing) {
  jit_list_free(&preprocessing->include_dirs);
  jit_list_free(&preprocessing->pre_includes);
  jit_list_free(&preprocessing->defines);
}

// The last flag of this kind, or one of kind OTHER.
static flag last_flag(const ptxvm_compile_options *options, flag_kind kind) {
  flag last = {.kind = OTHER};
  for (size_t at = 0; at < options->flag_count;) {
    flag read = next_flag(options, &at);
    if (read.kind == kind) last = read;
  }
  return last;
}

static bool has_flag(const ptxvm_compile_options *options, flag_kind kind) {
  return last_flag(options, kind).kind == kind;
}

// A flag that names one of the four goes before fast math's value for it, wherever it stands.
static void add_arithmetic(const ptxvm_compile_options *options, bool for_linker, jit_list *flags) {
  bool is_fast = options->fast_math || has_flag(options, FAST_MATH);
  for (flag_kind kind = FTZ; kind <= FMAD; kind++) {
    flag stated = last_flag(options, kind);
    bool is_on = stated.kind == kind ? stated.value.text[0] == 't' : kind == FTZ || kind == FMAD;
    if (stated.kind != kind && !is_fast) continue;
    if (for_linker)
      jit_list_printf(flags, "%s=%d", KINDS[kind].linker_name, is_on);
    else
      jit_list_printf(flags, "%s=%s", KINDS[kind].short_name, is_on ? "true" : "false");
  }
}

void jit_flags_for_arithmetic(const ptxvm_compile_options *options, jit_list *flags) {
  add_arithmetic(options, false, flags);
}

void jit_flags_for_linker(const ptxvm_compile_options *options, jit_list *flags) {
  add_arithmetic(options, true, flags);
  for (size_t at = 0; at < options->flag_count;) {
    flag read = next_flag(options, &at);
    if (read.kind == PTXAS_OPTIONS || (read.kind == MAX_REGISTERS && !options->max_registers))
      jit_list_printf(flags, "%s=%.*s", KINDS[read.kind].linker_name, read.value.length,
                      read.value.text);
    else if ((read.kind == LINE_INFO || read.kind == DEBUG) && !options->line_info &&
             !options->debug)
      jit_list_add(flags, KINDS[read.kind].linker_name);
  }
}

bool jit_flags_ask_for_lines(const ptxvm_compile_options *options) {
  return options->line_info || options->debug || has_flag(options, LINE_INFO) ||
         has_flag(options, DEBUG);
}
