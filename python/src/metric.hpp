#pragma once

#include <mutex>
#include <utility>

#include <metrikos/metric.hpp>

#include "python/src/arrays.hpp"
#include "python/src/gil.hpp"

namespace metrikos::python {

/// A metric that Python holds. Its threads take turns.
class SharedMetric {
 public:
  virtual ~SharedMetric() = default;

  virtual Metric& metric() = 0;

  /// Runs `work` without the GIL, while no other thread uses the metric.
  template <class Work>
  auto in_turn(Work const& work) {
    release_finished_inputs();
    WithoutGil const released;
    std::scoped_lock const lock(mutex_);
    return work();
  }

  template <class Work>
  auto in_turn_with(SharedMetric& other, Work const& work) {
    if (&other == this) return in_turn(work);
    WithoutGil const released;
    std::scoped_lock const lock(mutex_, other.mutex_);
    return work();
  }

  void merge(SharedMetric& other);
  void refuse_itself(SharedMetric const& merged) const;

 private:
  std::mutex mutex_;
};

template <class Kind>
class Shared : public SharedMetric {
 public:
  explicit Shared(Kind metric) : metric_(std::move(metric)) {}

  Kind& metric() override { return metric_; }

 private:
  Kind metric_;
};

}  // namespace metrikos::python
