// What `debug` takes from `run`.
#ifndef TOOLS_RUN_COMMAND_H
#define TOOLS_RUN_COMMAND_H

#include "tools/run/plan.h"

// clang-format off
#define RUN_FLAGS \
  {"kernel", 'k', "NAME", "its C++ name, such as 'scale<float, 4>', or its symbol", false}, \
  {"grid", 0, "X[,Y,Z]", "how many blocks", false}, \
  {"block", 0, "X[,Y,Z]", "how many threads in a block", false}, \
  {"shared", 0, "BYTES", "dynamic shared memory", false}, \
  {"cluster", 0, "X[,Y,Z]", "how many blocks in a cluster", false}, \
  {"cooperative", 0, NULL, "keep all blocks resident, for grid.sync()", false}, \
  {"link", 0, "FILE", "link another source, PTX file or cubin; repeatable", false}, \
  {"set", 0, "NAME=ARG", "fill a __constant__ or __device__ variable first; repeatable", false}, \
  {"repeat", 0, "N", "time N more launches, and give their median and spread", false}, \
  {"keep", 0, NULL, "write the outputs although a check fails", false}, \
  {"explain", 0, "ARG[I,J]", "show the values behind an element, as in '2[5,17]'; repeatable", false}, \
  FIRST_NAN_FLAG, \
  WATCHING_FLAGS, \
  REQUEST_FLAGS, \
  DEFINE_FLAG, \
  COMPILE_FLAGS
// clang-format on

// Gives the exit code.
int run_from_arguments(const cli_args *args, bool is_debugged);

#endif
