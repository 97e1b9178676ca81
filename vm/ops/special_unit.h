// The GPU's special function unit, from which every .approx form is built. It flushes subnormal
// operands and results to zero, except in tanh.
#ifndef VM_OPS_SPECIAL_UNIT_H
#define VM_OPS_SPECIAL_UNIT_H

float unit_rcp(float x);
float unit_rsqrt(float x);
float unit_sqrt(float x);
float unit_ex2(float x);
float unit_lg2(float x);
float unit_tanh(float x);

// The angle is in whole turns.
float unit_sin(float turns);
float unit_cos(float turns);

// These read and write only the upper 32 bits of an f64.
double unit_rcp_f64(double x);
double unit_rsqrt_f64(double x);

#endif
