// Chooses among a permute's kernels: elements.cu, planes.cu, tables.cu, boxes.cu and tiles.cu.
#ifndef RUNTIME_KERNELS_PERMUTE_CHOICE_H
#define RUNTIME_KERNELS_PERMUTE_CHOICE_H

#include "runtime/kernels/launches.h"
#include "runtime/kernels/permute/tables/plan.h"

// The kernel_planner for a simplified permute_problem.
ptxvm_status permute_plan_launch(const void *problem, const ptxvm_device_info *device,
                                 bool specialised, kernel_plan *plan);

// Its parts for a plan of tiles.cu or tables.cu that is already made.
void permute_describe_tiles(const permute_plan *tiles, const permute_problem *problem,
                            kernel_plan *plan);
ptxvm_status permute_describe_table(const table_plan *table, const ptxvm_device_info *device,
                                    kernel_plan *plan);

permute_device permute_device_of(const ptxvm_device_info *device);

#endif
