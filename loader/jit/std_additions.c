// Namespace std sees libcu++ through a using-directive, and that has three flaws. A function that
// is declared in std hides libcu++'s of the same name, so the names that meet are declared there
// too. A class template cannot be specialised from std. And under `using namespace std`, the
// mathematical functions that <complex> brings tie with the global ones.
//
// The cures for the last two would break other programs, so only a source that has failed gets
// them. The last has two: <complex> alone does without the directive and, where another header has
// it, they all name what they take.
#include "loader/jit/std_additions.h"

#include <limits.h>

#include "loader/jit/std_headers.h"
#include "loader/jit/std_names.h"

#define OWN_STD "__PTXVM_OWN_STD"
#define ONCE(guard, text)                                                                          \
  "#ifndef __PTXVM_MORE_" guard "\n#define __PTXVM_MORE_" guard "\n" text "#endif\n"
#define IN_STD(text) "namespace std {\n" text "}\n"
#define IF_OWN_STD(text) "#ifdef " OWN_STD "\n" IN_STD(text) "#endif\n"
#define USE(name) "using ::cuda::std::" name ";\n"

// clang-format off

// An integer counts as a double, and so does a float beside anything else.
#define UNARY(result, name) \
  "template <class _T, class = typename __ptxvm_real<_T>::integer>\n" \
  "__device__ " result " " name "(_T __x) { return ::" name "((double)__x); }\n"
#define REAL(name) UNARY("double", name)
#define BINARY(name) \
  "template <class _T, class _U, class = typename __ptxvm_real<_T>::number,\n" \
  "          class = typename __ptxvm_real<_U>::number>\n" \
  "__device__ double " name "(_T __x, _U __y) { return ::" name "((double)__x, (double)__y); }\n"

static const char cmath[] = ONCE("CMATH", IN_STD(
  "template <class _T, class = int> struct __ptxvm_real {};\n"
  "template <class _T> struct __ptxvm_real<_T, decltype(void(_T(0.5)), void(+_T() % 2), 0)>\n"
  "  : __ptxvm_real<_T, char[1 + (__is_class(_T) || __is_union(_T))]> {};\n"
  "template <class _T> struct __ptxvm_real<_T, char[1]> { typedef void integer, number; };\n"
  "template <> struct __ptxvm_real<float> { typedef void number; };\n"
  "template <> struct __ptxvm_real<double> { typedef void number; };\n"
  REAL("acos") REAL("acosh") REAL("asin") REAL("asinh") REAL("atan") REAL("atanh") REAL("cbrt")
  REAL("ceil") REAL("cos") REAL("cosh") REAL("erf") REAL("erfc") REAL("exp") REAL("exp2")
  REAL("expm1") REAL("fabs") REAL("floor") REAL("lgamma") REAL("log") REAL("log10") REAL("log1p")
  REAL("log2") REAL("logb") REAL("nearbyint") REAL("rint") REAL("round") REAL("sin") REAL("sinh")
  REAL("sqrt") REAL("tan") REAL("tanh") REAL("tgamma") REAL("trunc")
  UNARY("int", "ilogb") UNARY("long", "lrint") UNARY("long", "lround")
  UNARY("long long", "llrint") UNARY("long long", "llround")
  UNARY("bool", "isfinite") UNARY("bool", "isinf") UNARY("bool", "isnan") UNARY("bool", "signbit")
  BINARY("atan2") BINARY("copysign") BINARY("fdim") BINARY("fmax") BINARY("fmin") BINARY("fmod")
  BINARY("hypot") BINARY("nextafter") BINARY("pow") BINARY("remainder")
  "__device__ inline float hypot(float __x, float __y, float __z) {\n"
  "  return ::norm3df(__x, __y, __z);\n}\n"
  "__device__ inline double hypot(double __x, double __y, double __z) {\n"
  "  return ::norm3d(__x, __y, __z);\n}\n"));

// Each is less specialised than libcu++'s own, so that one wins where both are found.
#define OF_COMPLEX(name) \
  "template <class _Z, class = typename __ptxvm_complex<_Z>::type>\n" \
  "__device__ auto " name "(const _Z &__z) -> decltype(::cuda::std::" name "(__z)) {\n" \
  "  return ::cuda::std::" name "(__z);\n}\n"

static const char before_complex[] = "#ifndef " OWN_STD "\n";

static const char complex[] =
  "#else\n#include <cuda/std/complex>\n" IN_STD(USE("complex")) "#endif\n"
  ONCE("COMPLEX", "#include <cmath>\n" IN_STD(
  "template <class... _T> struct __ptxvm_complex {};\n"
  "template <class _T, class... _U>\n"
  "struct __ptxvm_complex<::cuda::std::complex<_T>, _U...> { typedef void type; };\n"
  "template <class _T, class... _U> struct __ptxvm_complex<_T, _U...> : __ptxvm_complex<_U...> {};\n"
  USE("arg") USE("conj") USE("imag") USE("norm") USE("polar") USE("proj") USE("real")
  OF_COMPLEX("abs") OF_COMPLEX("acos") OF_COMPLEX("acosh") OF_COMPLEX("asin") OF_COMPLEX("asinh")
  OF_COMPLEX("atan") OF_COMPLEX("atanh") OF_COMPLEX("cos") OF_COMPLEX("cosh") OF_COMPLEX("exp")
  OF_COMPLEX("log") OF_COMPLEX("log10") OF_COMPLEX("sin") OF_COMPLEX("sinh") OF_COMPLEX("sqrt")
  OF_COMPLEX("tan") OF_COMPLEX("tanh")
  "template <class _T, class _U, class = typename __ptxvm_complex<_T, _U>::type>\n"
  "__device__ auto pow(const _T &__x, const _U &__y) -> decltype(::cuda::std::pow(__x, __y)) {\n"
  "  return ::cuda::std::pow(__x, __y);\n}\n"));

// NVRTC has the std::move of one argument built in.
static const char algorithm[] = ONCE("ALGORITHM", IN_STD(
  USE("max") USE("min") USE("swap")
  "template <class _In, class... _Out> __device__ constexpr auto move(_In __first, _In __last,\n"
  "    _Out... __to) -> decltype(::cuda::std::move(__first, __last, __to...)) {\n"
  "  return ::cuda::std::move(__first, __last, __to...);\n}\n"));

#define OWN(name) "template <class _T> struct " name " : ::cuda::std::" name "<_T> {};\n"
#define OWN_FUNCTOR(name) \
  "template <class _T = void> struct " name " : ::cuda::std::" name "<_T> {};\n"
#define OWN_TRAIT(name) OWN(name) "template <class _T> constexpr bool " name "_v = " name "<_T>::value;\n"

static const char functional[] = ONCE("FUNCTIONAL", IF_OWN_STD(
  "template <class _T> struct hash;\n"
  OWN_FUNCTOR("equal_to") OWN_FUNCTOR("greater") OWN_FUNCTOR("less") OWN_FUNCTOR("plus")));

static const char limits[] = ONCE("LIMITS", IF_OWN_STD(
  OWN("numeric_limits")
  "template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};\n"));

static const char type_traits[] = ONCE("TYPE_TRAITS", IF_OWN_STD(
  "template <class... _T> struct common_type : ::cuda::std::common_type<_T...> {};\n"
  "template <class... _T> using common_type_t = typename common_type<_T...>::type;\n"
  OWN_TRAIT("is_arithmetic") OWN_TRAIT("is_floating_point") OWN_TRAIT("is_integral")
  OWN_TRAIT("is_signed") OWN_TRAIT("is_unsigned")));
// clang-format on

static const struct addition {
  const char *name, *before, *after;
} ADDITIONS[] = {
    {"algorithm", "", algorithm},
    {"cmath", "", cmath},
    {"complex", before_complex, complex},
    {"functional", "", functional},
    {"limits", "", limits},
#if CHAR_MIN == 0 // The device's char is signed only where the host's is.
    {"limits.h", "#ifndef CHAR_MIN\n#define CHAR_MIN 0\n#define CHAR_MAX 255\n#endif\n", ""},
#endif
    {"type_traits", "", type_traits},
    {"utility", "", IN_STD(USE("swap"))},
};

static const struct addition *addition_to(int index) {
  for (size_t i = 0; i < COUNT_OF(ADDITIONS); i++)
    if (strcmp(ADDITIONS[i].name, jit_std_headers[index].name) == 0) return &ADDITIONS[i];
  return NULL;
}

static void write_first_text(const char *text, strbuf *out) {
  static const char DIRECTIVE[] = "namespace std { using namespace ::cuda::std; }\n";
  for (const char *at; (at = strstr(text, DIRECTIVE)); text = at + strlen(DIRECTIVE))
    strbuf_printf(out, "%.*s#ifndef " JIT_STD_BY_NAME "\n%s#endif\n", (int)(at - text), text,
                  DIRECTIVE);
  strbuf_puts(out, text);
}

void jit_std_header_write(int index, strbuf *out) {
  const struct addition *more = addition_to(index);
  if (more) strbuf_puts(out, more->before);
  write_first_text(jit_std_headers[index].text, out);
  if (more) strbuf_puts(out, more->after);
  jit_std_names_write(jit_std_headers[index].name, out);
}

void jit_std_additions_digest(int index, jit_digest *digest) {
  const struct addition *more = addition_to(index);
  if (more) jit_digest_add_text(digest, more->after);
}

const char *jit_std_flag_for_failure(const char *log) {
  bool is_ours =
      strstr(log, "cuda::std::") && (strstr(log, "cannot be specialized in the current") ||
                                     strstr(log, "more than one instance of overloaded"));
  return is_ours ? "--define-macro=" OWN_STD : NULL;
}

const char *jit_std_flag_for_ambiguity(const char *log) {
  bool is_ours = strstr(log, "cuda::std::") && strstr(log, "more than one instance of overloaded");
  return is_ours ? "--define-macro=" JIT_STD_BY_NAME : NULL;
}
