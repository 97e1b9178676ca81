// The text of the standard headers' stand-ins.
//
// NVRTC already declares the device's printf, malloc, memcpy and mathematical functions, so the C
// headers only add types and macros, and the C++ headers forward to libcu++. That library defines
// many of the same names, so the types are the ones that it picks and every macro is guarded.
#include "loader/jit/std_headers.h"

#include <string.h>

#define ONCE(guard, text) "#ifndef __PTXVM_" guard "\n#define __PTXVM_" guard "\n" text "#endif\n"
#define MACRO(name, value) "#ifndef " name "\n#define " name " " value "\n#endif\n"
#define FORWARD(name)                                                                              \
  "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"

// clang-format off
static const char stdint_h[] = ONCE("STDINT_H",
  "typedef signed char int8_t, int_least8_t, int_fast8_t;\n"
  "typedef short int16_t, int_least16_t, int_fast16_t;\n"
  "typedef int int32_t, int_least32_t, int_fast32_t;\n"
  "typedef long long int64_t, int_least64_t, int_fast64_t, intptr_t, intmax_t;\n"
  "typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;\n"
  "typedef unsigned short uint16_t, uint_least16_t, uint_fast16_t;\n"
  "typedef unsigned uint32_t, uint_least32_t, uint_fast32_t;\n"
  "typedef unsigned long long uint64_t, uint_least64_t, uint_fast64_t, uintptr_t, uintmax_t;\n"
  MACRO("INT8_MIN", "(-128)") MACRO("INT8_MAX", "127") MACRO("UINT8_MAX", "255")
  MACRO("INT16_MIN", "(-32768)") MACRO("INT16_MAX", "32767") MACRO("UINT16_MAX", "65535")
  MACRO("INT32_MIN", "(-2147483647 - 1)") MACRO("INT32_MAX", "2147483647")
  MACRO("UINT32_MAX", "4294967295U")
  MACRO("INT64_MIN", "(-9223372036854775807LL - 1)") MACRO("INT64_MAX", "9223372036854775807LL")
  MACRO("UINT64_MAX", "18446744073709551615ULL")
  MACRO("INTPTR_MIN", "INT64_MIN") MACRO("INTPTR_MAX", "INT64_MAX")
  MACRO("UINTPTR_MAX", "UINT64_MAX")
  MACRO("INTMAX_MIN", "INT64_MIN") MACRO("INTMAX_MAX", "INT64_MAX")
  MACRO("UINTMAX_MAX", "UINT64_MAX")
  MACRO("PTRDIFF_MIN", "INT64_MIN") MACRO("PTRDIFF_MAX", "INT64_MAX")
  MACRO("SIZE_MAX", "UINT64_MAX")
  "#ifndef INT8_C\n"
  "#define INT8_C(n) n\n#define INT16_C(n) n\n#define INT32_C(n) n\n#define INT64_C(n) n##LL\n"
  "#define UINT8_C(n) n\n#define UINT16_C(n) n\n#define UINT32_C(n) n##U\n"
  "#define UINT64_C(n) n##ULL\n#define INTMAX_C(n) n##LL\n#define UINTMAX_C(n) n##ULL\n"
  "#endif\n");

static const char inttypes_h[] = ONCE("INTTYPES_H",
  "#include <stdint.h>\n"
  MACRO("PRId8", "\"d\"") MACRO("PRIi8", "\"i\"") MACRO("PRIu8", "\"u\"")
  MACRO("PRIx8", "\"x\"") MACRO("PRIX8", "\"X\"")
  MACRO("PRId16", "\"d\"") MACRO("PRIi16", "\"i\"") MACRO("PRIu16", "\"u\"")
  MACRO("PRIx16", "\"x\"") MACRO("PRIX16", "\"X\"")
  MACRO("PRId32", "\"d\"") MACRO("PRIi32", "\"i\"") MACRO("PRIu32", "\"u\"")
  MACRO("PRIx32", "\"x\"") MACRO("PRIX32", "\"X\"")
  MACRO("PRId64", "\"lld\"") MACRO("PRIi64", "\"lli\"") MACRO("PRIu64", "\"llu\"")
  MACRO("PRIx64", "\"llx\"") MACRO("PRIX64", "\"llX\"")
  MACRO("PRIdPTR", "\"lld\"") MACRO("PRIuPTR", "\"llu\"") MACRO("PRIxPTR", "\"llx\""));

static const char stddef_h[] = ONCE("STDDEF_H",
  "#ifndef offsetof\n"
  "#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))\n"
  "#endif\n");

static const char stdio_h[] = ONCE("STDIO_H", "#include <stddef.h>\n" MACRO("EOF", "(-1)"));

static const char stdlib_h[] = ONCE("STDLIB_H",
  "#include <stddef.h>\n"
  MACRO("EXIT_SUCCESS", "0") MACRO("EXIT_FAILURE", "1") MACRO("RAND_MAX", "2147483647"));

static const char limits_h[] = ONCE("LIMITS_H",
  MACRO("CHAR_BIT", "8")
  MACRO("SCHAR_MIN", "(-128)") MACRO("SCHAR_MAX", "127") MACRO("UCHAR_MAX", "255")
  MACRO("CHAR_MIN", "SCHAR_MIN") MACRO("CHAR_MAX", "SCHAR_MAX")
  MACRO("SHRT_MIN", "(-32768)") MACRO("SHRT_MAX", "32767") MACRO("USHRT_MAX", "65535")
  MACRO("INT_MIN", "(-2147483647 - 1)") MACRO("INT_MAX", "2147483647")
  MACRO("UINT_MAX", "4294967295U")
  MACRO("LONG_MIN", "(-9223372036854775807L - 1)") MACRO("LONG_MAX", "9223372036854775807L")
  MACRO("ULONG_MAX", "18446744073709551615UL")
  MACRO("LLONG_MIN", "(-9223372036854775807LL - 1)") MACRO("LLONG_MAX", "9223372036854775807LL")
  MACRO("ULLONG_MAX", "18446744073709551615ULL"));

static const char float_h[] = ONCE("FLOAT_H",
  MACRO("FLT_RADIX", "2")
  MACRO("FLT_MANT_DIG", "24") MACRO("FLT_DIG", "6") MACRO("FLT_DECIMAL_DIG", "9")
  MACRO("FLT_MIN_EXP", "(-125)") MACRO("FLT_MAX_EXP", "128")
  MACRO("FLT_MIN_10_EXP", "(-37)") MACRO("FLT_MAX_10_EXP", "38")
  MACRO("FLT_MIN", "1.17549435082228750797e-38F") MACRO("FLT_MAX", "3.40282346638528859812e+38F")
  MACRO("FLT_TRUE_MIN", "1.40129846432481707092e-45F") MACRO("FLT_EPSILON", "1.1920928955078125e-7F")
  MACRO("DBL_MANT_DIG", "53") MACRO("DBL_DIG", "15") MACRO("DBL_DECIMAL_DIG", "17")
  MACRO("DBL_MIN_EXP", "(-1021)") MACRO("DBL_MAX_EXP", "1024")
  MACRO("DBL_MIN_10_EXP", "(-307)") MACRO("DBL_MAX_10_EXP", "308")
  MACRO("DBL_MIN", "2.2250738585072014e-308") MACRO("DBL_MAX", "1.7976931348623157e+308")
  MACRO("DBL_TRUE_MIN", "4.9406564584124654e-324") MACRO("DBL_EPSILON", "2.2204460492503131e-16"));

static const char math_h[] = ONCE("MATH_H",
  "typedef float float_t;\ntypedef double double_t;\n"
  "#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208\n" // Constant expressions.
  MACRO("INFINITY", "__builtin_bit_cast(float, 0x7f800000)")
  MACRO("NAN", "__builtin_bit_cast(float, 0x7fc00000)")
  "#endif\n"
  MACRO("INFINITY", "__int_as_float(0x7f800000)") MACRO("NAN", "__int_as_float(0x7fc00000)")
  MACRO("HUGE_VALF", "INFINITY") MACRO("HUGE_VAL", "((double)INFINITY)")
  MACRO("M_E", "2.7182818284590452354") MACRO("M_LOG2E", "1.4426950408889634074")
  MACRO("M_LOG10E", "0.43429448190325182765") MACRO("M_LN2", "0.69314718055994530942")
  MACRO("M_LN10", "2.30258509299404568402") MACRO("M_PI", "3.14159265358979323846")
  MACRO("M_PI_2", "1.57079632679489661923") MACRO("M_PI_4", "0.78539816339744830962")
  MACRO("M_1_PI", "0.31830988618379067154") MACRO("M_2_PI", "0.63661977236758134308")
  MACRO("M_2_SQRTPI", "1.12837916709551257390") MACRO("M_SQRT2", "1.41421356237309504880")
  MACRO("M_SQRT1_2", "0.70710678118654752440"));

static const char cstdint[] = ONCE("CSTDINT",
  "#include <stdint.h>\nnamespace std {\n"
  "using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t;\n"
  "using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;\n"
  "using ::int_least8_t; using ::int_least16_t; using ::int_least32_t; using ::int_least64_t;\n"
  "using ::uint_least8_t; using ::uint_least16_t; using ::uint_least32_t; using ::uint_least64_t;\n"
  "using ::int_fast8_t; using ::int_fast16_t; using ::int_fast32_t; using ::int_fast64_t;\n"
  "using ::uint_fast8_t; using ::uint_fast16_t; using ::uint_fast32_t; using ::uint_fast64_t;\n"
  "using ::intptr_t; using ::uintptr_t; using ::intmax_t; using ::uintmax_t; using ::size_t;\n}\n");

static const char cstddef[] = ONCE("CSTDDEF",
  "#include <stddef.h>\n"
  "namespace std { using ::size_t; using ::ptrdiff_t; typedef decltype(nullptr) nullptr_t; }\n");

static const char cstdio[] =
  "#include <stdio.h>\nnamespace std { using ::printf; using ::size_t; }\n";

static const char cstdlib[] =
  "#include <stdlib.h>\n"
  "namespace std { using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs;\n"
  "using ::size_t; }\n";

static const char cstring[] = "namespace std { using ::memcpy; using ::memset; using ::size_t; }\n";

static const char cmath[] = ONCE("CMATH",
  "#include <math.h>\n"
  "#define __PTXVM_USE(name) using ::name; using ::name##f;\n"
  "namespace std {\n"
  "using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;\n"
  "__PTXVM_USE(acos) __PTXVM_USE(acosh) __PTXVM_USE(asin) __PTXVM_USE(asinh) __PTXVM_USE(atan)\n"
  "__PTXVM_USE(atan2) __PTXVM_USE(atanh) __PTXVM_USE(cbrt) __PTXVM_USE(ceil) __PTXVM_USE(copysign)\n"
  "__PTXVM_USE(cos) __PTXVM_USE(cosh) __PTXVM_USE(erf) __PTXVM_USE(erfc) __PTXVM_USE(exp)\n"
  "__PTXVM_USE(exp2) __PTXVM_USE(expm1) __PTXVM_USE(fabs) __PTXVM_USE(fdim) __PTXVM_USE(floor)\n"
  "__PTXVM_USE(fma) __PTXVM_USE(fmax) __PTXVM_USE(fmin) __PTXVM_USE(fmod) __PTXVM_USE(frexp)\n"
  "__PTXVM_USE(hypot) __PTXVM_USE(ilogb) __PTXVM_USE(ldexp) __PTXVM_USE(lgamma)\n"
  "__PTXVM_USE(llrint) __PTXVM_USE(llround) __PTXVM_USE(log) __PTXVM_USE(log10) __PTXVM_USE(log1p)\n"
  "__PTXVM_USE(log2) __PTXVM_USE(logb) __PTXVM_USE(lrint) __PTXVM_USE(lround) __PTXVM_USE(modf)\n"
  "__PTXVM_USE(nan) __PTXVM_USE(nearbyint) __PTXVM_USE(nextafter) __PTXVM_USE(pow)\n"
  "__PTXVM_USE(remainder) __PTXVM_USE(remquo) __PTXVM_USE(rint) __PTXVM_USE(round)\n"
  "__PTXVM_USE(scalbln) __PTXVM_USE(scalbn) __PTXVM_USE(sin) __PTXVM_USE(sinh) __PTXVM_USE(sqrt)\n"
  "__PTXVM_USE(tan) __PTXVM_USE(tanh) __PTXVM_USE(tgamma) __PTXVM_USE(trunc)\n"
  "}\n#undef __PTXVM_USE\n");

// libcu++ has had no public <algorithm> in most of its versions.
static const char algorithm[] =
  "#if __has_include(<cuda/std/algorithm>)\n" FORWARD("algorithm")
  "#elif __has_include(<cuda/std/__algorithm_>)\n" FORWARD("__algorithm_")
  "#else\n" FORWARD("array") "#endif\n";
// clang-format on

// What NVRTC has built in. It refuses a header with no text at all.
static const char built_in[] = "\n";

const ptxvm_header jit_std_headers[] = {
    {"assert.h", built_in},
    {"float.h", float_h},
    {"inttypes.h", inttypes_h},
    {"limits.h", limits_h},
    {"math.h", math_h},
    {"stdarg.h", built_in},
    {"stdbool.h", built_in},
    {"stddef.h", stddef_h},
    {"stdint.h", stdint_h},
    {"stdio.h", stdio_h},
    {"stdlib.h", stdlib_h},
    {"string.h", built_in},
    {"time.h", built_in},

    {"cassert", built_in},
    {"cfloat", "#include <float.h>\n"},
    {"cinttypes", "#include <inttypes.h>\n#include <cstdint>\n"},
    {"climits", "#include <limits.h>\n"},
    {"cmath", cmath},
    {"cstdarg", built_in},
    {"cstddef", cstddef},
    {"cstdint", cstdint},
    {"cstdio", cstdio},
    {"cstdlib", cstdlib},
    {"cstring", cstring},
    {"ctime", built_in},
    {"initializer_list", built_in},
    {"new", built_in},

    {"algorithm", algorithm},
    {"array", FORWARD("array")},
    {"atomic", FORWARD("atomic")},
    {"bit", FORWARD("bit")},
    {"complex", FORWARD("complex")},
    {"functional", FORWARD("functional")},
    {"limits", FORWARD("limits")},
    {"numeric", FORWARD("numeric")},
    {"tuple", FORWARD("tuple")},
    {"type_traits", FORWARD("type_traits")},
    {"utility", FORWARD("utility")},
};

int jit_std_header_find(const char *name) {
  for (int i = 0; i < JIT_STD_HEADER_COUNT; i++)
    if (strcmp(jit_std_headers[i].name, name) == 0) return i;
  return -1;
}
