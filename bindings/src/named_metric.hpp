#pragma once

#include <memory>
#include <span>
#include <string_view>

#include <metrikos/collection.hpp>
#include <metrikos/metrikos.h>

namespace metrikos::bindings {

/// Whose arrays they are, which decides how they broadcast.
enum class Language : std::uint8_t { c, fortran };

struct NamedArray {
  std::string_view name;
  Array array;
};

/// A metric that is made from text, and whose inputs and results go by name.
class NamedMetric {
 public:
  virtual ~NamedMetric() = default;

  virtual Metric& metric() = 0;
  virtual void update(std::span<NamedArray const> inputs, Language language) = 0;
  virtual Results compute() const = 0;
};

/// `metrikos_update`, for either language.
metrikos_status update(metrikos_metric* metric, metrikos_input const* inputs, std::size_t count,
                       Language language);

std::unique_ptr<NamedMetric> make_collection(std::string_view names, std::string_view options);
std::unique_ptr<NamedMetric> make_box_map(std::string_view options);

}  // namespace metrikos::bindings
