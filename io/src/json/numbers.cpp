#include "io/src/json/numbers.hpp"

#include <cmath>
#include <limits>

#include "core/src/parse_number.hpp"
#include "io/src/json/cursor.hpp"
#include "io/src/json/list.hpp"

namespace metrikos::json {

std::optional<double> number_in(std::string_view token) {
  while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
  if (token.size() > 2 && token.front() == '"') token = token.substr(1, token.size() - 2);
  auto const value = parse_number<double>(token);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

void PendingNumbers::settle(std::string_view name, double* first, Index rows, Index width,
                            Index stride) const {
  PendingDecimals::settle(first, rows, width, stride, [&](double const* place) {
    if (bits_as<std::uint64_t>(*place) == 0) return std::numeric_limits<double>::quiet_NaN();
    if (auto const value = number_in(token(*place))) return *value;
    throw_unwanted(name, token(*place), "a finite number");
  });
}

}  // namespace metrikos::json
