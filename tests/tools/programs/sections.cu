// Runs the section that the argument names, or with none lists them.
#include "report.cuh"

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const section *each = section::first; each; each = each->next) {
    if (argc == 1)
      puts(each->name);
    else if (strcmp(argv[1], each->name) == 0)
      each->run();
  }
}
