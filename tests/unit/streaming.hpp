#pragma once

#include <bit>
#include <limits>
#include <vector>

#include <metrikos/metrikos.hpp>

#include "tests/unit/errors.hpp"

namespace metrikos::testing {

using Reals = std::vector<double>;

inline Array shaped(Reals const& values, Array::Extents const& shape,
                    Array::Extents const& strides = {}) {
  return {values.data(), DType::float64, shape, Memory::host, strides};
}

inline std::vector<std::uint64_t> bits_of(Results const& results) {
  std::vector<std::uint64_t> bits;
  for (auto const& entry : results.entries) {
    for (double const value : entry.values.data)
      bits.push_back(std::bit_cast<std::uint64_t>(value));
  }
  return bits;
}

inline Results alone(Collection const& metrics) { return metrics.compute(Communicator::none()); }

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Results results_of(std::vector<Request> const& requests, Options const& options,
                          Inputs const& inputs) {
  Collection metrics(requests, options);
  metrics.update(inputs);
  return alone(metrics);
}

inline double value_of(char const* name, Options const& options, Reals const& preds,
                       Reals const& target) {
  return results_of({name}, options, {preds, target})[name];
}

/// The host can say more of a bad value than a GPU.
template <class Metric>
std::string refusal(Metric const& metric, Options options, Inputs const& inputs = {}) {
  options.compute_on_cpu = true;
  return error_of([&] { results_of({metric}, options, inputs); });
}

}  // namespace metrikos::testing
