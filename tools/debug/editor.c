// libedit's readline, or plain reading.
#include "tools/debug/editor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/debug/process.h"

static char *(*read_edited)(const char *prompt);
static int (*add_history)(const char *line);
static editor_names *known_names;
static bool is_terminal;

// libedit asks for one match after another, with a state of 0 for the first.
static char *complete(const char *start, int state) {
  static size_t index;
  if (state == 0) index = 0;
  for (const char *name; (name = known_names(index));) {
    index++;
    if (strncmp(name, start, strlen(start)) == 0) return strdup(name);
  }
  return NULL;
}

bool editor_open(editor_names *names) {
  known_names = names;
  is_terminal = isatty(STDIN_FILENO);
  if (!is_terminal) return false;
  void *library = dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen("libptxvm-edit.so.2", RTLD_NOW | RTLD_LOCAL); // A release's.
  void *symbols[] = {library ? dlsym(library, "readline") : NULL,
                     library ? dlsym(library, "add_history") : NULL,
                     library ? dlsym(library, "rl_completion_entry_function") : NULL};
  if (!symbols[0] || !symbols[1] || !symbols[2]) {
    cli_note("editing lines needs libedit.so.2, which is in the package libedit2");
    return true;
  }
  char *(*completer)(const char *, int) = complete;
  memcpy((void *)&read_edited, (void *)&symbols[0], sizeof read_edited);
  memcpy((void *)&add_history, (void *)&symbols[1], sizeof add_history);
  memcpy(symbols[2], (void *)&completer, sizeof completer);
  return true;
}

// It reads no further than the line, which leaves the rest of a terminal's input to the program.
static char *read_plain(const char *prompt) {
  static bool has_begun;
  static char previous;
  strbuf line = {0};
  char c = 0;
  ssize_t size = 0;
  if (is_terminal) fputs(prompt, stdout);
  fflush(stdout);
  while ((size = read(STDIN_FILENO, &c, 1)) == 1) {
    bool ends_earlier_line = c == '\n' && previous == '\r';
    previous = c;
    if (ends_earlier_line) continue;
    if (c == '\n' || c == '\r') break;
    strbuf_putc(&line, c ? c : ' ');
  }
  const char *text = strbuf_text(&line);
  char *copy = size == 1 || line.length > 0
                   ? strdup(text + (has_begun ? 0 : text_bom_length(text, line.length)))
                   : NULL;
  has_begun = true;
  strbuf_free(&line);
  return copy;
}

char *editor_read(const char *prompt) {
  for (;;) {
    fflush(stdout);
    char *line = read_edited ? read_edited(prompt) : read_plain(prompt);
    bool was_interrupted = process_take_interrupt();
    if (line && *line && add_history) add_history(line);
    if (line || !was_interrupted || !is_terminal) return line;
    puts("Quit");
  }
}
