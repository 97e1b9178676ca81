// Every supplied header of libcu++'s under `using namespace std`. Run it as one thread, with 4.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cassert>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

using namespace std;

static_assert(is_same_v<decltype(sqrt(1.0f)), float> && is_same_v<decltype(sqrt(1)), double>);
static_assert(is_same_v<tuple_element_t<1, tuple<char, int>>, make_signed_t<unsigned>>);

__global__ void uses_all_std(int *done, int four) {
  const float x = four;
  const complex<float> z(3, x);
  assert(sqrt(x) == 2 && sqrtf(x) == 2 && std::sqrt(x) == 2 && pow(x, 0.5f) == 2 && abs(z) == 5);
  assert(fabs(-x) == 4 && abs(-four) == 4 && !isnan(x) && floor(exp(log(x)) + 0.5f) == 4);
  assert(abs(sqrt(z) - complex<float>(2, 1)) < 1e-5f && fmax(x, 1.0f) == 4 && norm(z) == 25);
  assert(max(four, 1) == 4 && min(x, 1.0f) == 1 && clamp(four, 0, 3) == 3);

  array<int, 3> values{};
  iota(begin(values), end(values), four);
  reverse(values.begin(), values.end());
  assert(accumulate(values.begin(), values.end(), 1, multiplies<>()) == 120);
  auto [first, second] = make_tuple(get<0>(values), make_pair(1, x));
  assert(first == 6 && get<1>(second) == 4 && popcount(unsigned(first)) == 2);
  swap(values[0], values[2]);
  *done = move(values[0]) == 4 && numeric_limits<float>::max() > x;
}
