// The manual page, made from the commands' own descriptions.
#include <string.h>

#include "tools/commands.h"
#include "tools/help.h"

static const char *const environment[][2] = {
    {"PTXVM_DEVICE", "The device, as for --device."},
    {"PTXVM_TRACE", "1 to print each call, or a .json file for the timeline."},
    {"PTXVM_CHECK", "1 to check every launch on the built-in machine."},
    {"PTXVM_PROFILE", "1 to profile every launch on the built-in machine."},
    {"PTXVM_TIMEOUT", "Seconds after which the built-in machine ends a kernel."},
    {"PTXVM_VM_ARCH", "The GPU whose limits the built-in machine has, such as sm_75."},
    {"PTXVM_VM_DEVICES", "How many devices the built-in machine has."},
    {"PTXVM_VM_TIER", "auto, interpret or native: whether the built-in machine compiles kernels."},
    {"PTXVM_LLVM", "The libLLVM that it compiles them with."},
    {"PTXVM_CACHE_DIR", "The compile cache's folder."},
    {"PTXVM_CUDA_HOME", "The only place to look for NVRTC and CUDA's headers."},
};

// Prints `length` bytes as one line of text, with nothing in it that roff would act on.
static void print_line(const char *text, size_t length) {
  fputs("\\&", stdout);
  for (const char *end = text + length; text < end; text++) {
    const char *escape = *text == '\\'   ? "\\e"
                         : *text == '-'  ? "\\-"
                         : *text == '\'' ? "\\(aq"
                                         : NULL;
    if (escape)
      fputs(escape, stdout);
    else
      putchar(*text);
  }
  putchar('\n');
}

static void print_item(const char *term, const char *meaning) {
  fputs(".TP\n.B ", stdout);
  print_line(term, strlen(term));
  print_line(meaning, strlen(meaning));
}

static void print_options(const cli_option *option) {
  for (; option && option->name; option++) {
    char spelling[HELP_OPTION_BYTES];
    help_spell_option(option, spelling);
    print_item(spelling, option->help);
  }
}

// Indented lines keep their layout.
static void print_paragraphs(const char *text) {
  while (*text) {
    size_t length = strcspn(text, "\n");
    bool indented = text[0] == ' ';
    if (indented) puts(".nf");
    if (length)
      print_line(text, length);
    else
      puts(".PP");
    if (indented) puts(".fi");
    text += length + (text[length] == '\n');
  }
}

void help_print_man_page(void) {
  printf(".TH PTXVM 1 \"\" \"ptxvm %s\"\n", ptxvm_version());
  puts(".SH NAME\nptxvm \\- run, inspect and check CUDA kernels, with or without a GPU\n"
       ".SH SYNOPSIS\n.B ptxvm\n.I COMMAND\n.RI [ ARGS ]\n"
       ".SH OPTIONS\nEvery command takes these.");
  print_options(cli_common_options);
  puts(".SH COMMANDS");
  for (const cli_command *const *each = all_commands; *each; each++) {
    const cli_command *command = *each;
    printf(".SS %s\n.B ptxvm %s\n", command->name, command->name);
    print_line(command->synopsis, strlen(command->synopsis));
    puts(".PP");
    print_paragraphs(command->description ? command->description : command->summary);
    print_options(command->options);
  }
  puts(".SH ENVIRONMENT");
  for (size_t i = 0; i < COUNT_OF(environment); i++)
    print_item(environment[i][0], environment[i][1]);
  puts(".SH EXIT STATUS\n0 for success, 1 for a failure and 2 for wrong usage.");
}
