#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <metrikos/communicator.hpp>

namespace metrikos {

class State;
struct Layout;

/// What a result is based on.
struct Coverage {
  int ranks = 1;
  std::int64_t samples = 0;
};

/// What all metrics share: a state, and a choice of whom to reduce it with. A copy has a state of
/// its own. One thread at a time may use a metric.
class Metric {
 public:
  /// Forgets all batches.
  void reset();
  /// Adds the batches of `other`, which must be the same metric with the same options.
  void merge(Metric const& other);
  /// Waits for the updates so far. On a GPU it throws for a rejected batch, as `compute` would.
  void wait() const;

  /// Writes the batches of all ranks to one file, which replaces the old one whole or not at all.
  /// Every rank calls it; the communicator is chosen as for `compute`, and its rank 0 writes.
  void save(std::string const& path, std::optional<Communicator> const& communicator = {}) const;
  /// Replaces the state with this rank's share of a file that `save` wrote, on any backend and any
  /// number of ranks. If the file is damaged or of another metric, the state stays as it is.
  void load(std::string const& path, std::optional<Communicator> const& communicator = {});
  /// The same for this rank's batches alone, with the file's bytes in memory.
  std::string to_bytes() const;
  void from_bytes(std::string_view bytes);

  /// The communicator of `compute()`; with none given, it is Communicator::current().
  void set_communicator(std::optional<Communicator> communicator);
  /// Whether `compute()` covers this rank alone.
  void compute_per_rank(bool alone = true);
  /// The ranks that `compute()` would cover now.
  Communicator communicator() const { return choose(std::nullopt); }

 protected:
  Metric(Layout layout, bool compute_on_cpu);
  Metric(Metric const& other);
  Metric(Metric&& other) noexcept;
  Metric& operator=(Metric const& other);
  Metric& operator=(Metric&& other) noexcept;
  ~Metric();

  State& state() const { return *state_; }

  /// Chooses the communicator, checks that its ranks agree, and runs `reduction` on all of them.
  void reduce(std::optional<Communicator> const& chosen,
              std::function<void(Executor, Communicator const&)> const& reduction,
              std::string const& call = "compute()") const;

 private:
  Communicator choose(std::optional<Communicator> const& chosen) const;
  void replace_state(std::function<void(State&)> const& fill);

  std::unique_ptr<State> state_;
  std::optional<Communicator> communicator_;
  bool per_rank_ = false;
};

}  // namespace metrikos
