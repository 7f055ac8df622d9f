#pragma once

#include <optional>
#include <string_view>

#include "io/src/decimals.hpp"

namespace metrikos::json {

/// A finite number, also if it is in quotes; nothing for any other token.
std::optional<double> number_in(std::string_view token);

class PendingNumbers : public PendingDecimals {
 public:
  using PendingDecimals::PendingDecimals;

  /// It is settled as NaN.
  static constexpr double absent = 0;

  /// Throws a RecordError that mentions `name` if a token is not a finite number.
  void settle(std::string_view name, double* first, Index rows, Index width, Index stride) const;
};

}  // namespace metrikos::json
