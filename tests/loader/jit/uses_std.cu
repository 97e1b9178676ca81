// Combines and extends the supplied standard headers. Run it as one thread, with `four` as 4.
#include <complex>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

struct money {
  int cents;
};

namespace std {
__device__ void swap(money &a, money &b) { a.cents = b.cents = -1; }
__device__ money max(money a, money) { return a; }
__device__ money abs(money a) { return {a.cents < 0 ? -a.cents : a.cents}; }
__device__ int real(money a) { return a.cents; }

#ifdef SPECIALISE
template <> struct numeric_limits<money> {
  __device__ static constexpr money max() { return {99}; }
};
template <> struct hash<money> {
  __device__ size_t operator()(money a) const { return a.cents; }
};
template <> struct less<money> {
  __device__ bool operator()(money a, money b) const { return a.cents < b.cents; }
};
template <> struct common_type<money, int> { using type = money; };
template <> struct is_arithmetic<money> : true_type {};

static_assert(numeric_limits<const money>::max().cents == 99 && numeric_limits<int>::digits == 31);
static_assert(is_same_v<common_type_t<money, int>, money> && is_arithmetic_v<money>);
static_assert(is_same_v<common_type_t<char, long>, long> && less<>()(1, 2));
#endif
} // namespace std

static_assert(std::is_same_v<decltype(std::sqrt(1)), double>);
static_assert(std::is_same_v<decltype(std::sqrt(1.0f)), float>);
static_assert(std::is_same_v<decltype(std::atan2(1.0f, 1.0)), double>);
static_assert(std::is_same_v<decltype(std::abs(1)), int>);

__global__ void uses_std(int *done, int four) {
  const std::complex<float> z(3, four);
  assert(std::abs(z) == 5 && std::real(z) == 3 && std::real(money{2}) == 2);
  assert(std::abs(std::sqrt(z) - std::complex<float>(2, 1)) < 1e-5f);
  assert(std::abs(std::pow(z, 2.0f) - z * z) < 1e-3f &&
         std::abs(std::exp(std::log(z)) - z) < 1e-4f);
  {
    using std::abs;
    assert(abs(z) == 5 && abs(-four) == 4 && abs(money{-2}).cents == 2);
  }
  assert(std::sqrt(four) == 2 && std::sqrt(2.25f * four) == 3 && std::fmax(1.5f, four) == 4);
  assert(std::pow(four, 0.5) == 2 && !std::isnan(four) && std::hypot(0.0f, 3.0f, 1.0f * four) == 5);

  int values[] = {1, four, 0};
  money a{1}, b{2};
  std::swap(values[0], values[1]);
  std::swap(a, b);
  assert(values[0] == 4 && a.cents == -1 && std::max(a, b).cents == -1);
  assert(std::max(values[0], values[1]) == 4 && std::max<long>(1, four) == 4);
  std::move(values, values + 1, values + 2);
  *done = std::move(values[2]) == 4;
}
