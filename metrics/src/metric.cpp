#include <filesystem>

#include <fmt/format.h>

#include <metrikos/error.hpp>
#include <metrikos/metric.hpp>

#include "comm/src/checkpoint.hpp"
#include "comm/src/collectives.hpp"
#include "core/src/floating_point.hpp"
#include "core/src/state.hpp"

namespace metrikos {
namespace {

constexpr std::string_view checkpoint_advice =
    "Every rank must call it. For a file of this rank's alone, pass Communicator::none().";

/// Nodes may have files of their own under one path, but hardly ones written in the same instant.
std::string version_of(std::string const& path) {
  std::error_code gone;
  return fmt::format(
      "{} (stamp {:x})", std::filesystem::weakly_canonical(path, gone).string(),
      std::uint64_t(std::filesystem::last_write_time(path, gone).time_since_epoch().count()));
}

}  // namespace

Metric::Metric(Layout layout, bool compute_on_cpu)
    : state_(std::make_unique<State>(std::move(layout),
                                     compute_on_cpu ? Memory::host : Executor().memory())) {}

Metric::Metric(Metric const& other)
    : state_(std::make_unique<State>(*other.state_)),
      communicator_(other.communicator_),
      per_rank_(other.per_rank_) {}

Metric::Metric(Metric&& other) noexcept = default;

Metric& Metric::operator=(Metric const& other) {
  if (this != &other) *this = Metric(other);
  return *this;
}

Metric& Metric::operator=(Metric&& other) noexcept = default;

Metric::~Metric() = default;

void Metric::reset() { state_->reset(); }

void Metric::merge(Metric const& other) {
  if (state_->signature() != other.state_->signature())
    throw InputError("cannot merge " + other.state_->signature() + " into " + state_->signature());
  state_->merge(*other.state_);
}

void Metric::wait() const {
  if (auto const rejection = state_->take_rejection(false)) throw InputError(*rejection);
}

void Metric::set_communicator(std::optional<Communicator> communicator) {
  communicator_ = std::move(communicator);
}

void Metric::compute_per_rank(bool alone) { per_rank_ = alone; }

Communicator Metric::choose(std::optional<Communicator> const& chosen) const {
  return chosen          ? *chosen
         : per_rank_     ? Communicator::none()
         : communicator_ ? *communicator_
                         : Communicator::current();
}

void Metric::reduce(std::optional<Communicator> const& chosen,
                    std::function<void(Executor, Communicator const&)> const& reduction,
                    std::string const& call) const {
  Executor const executor = state_->settled();
  Communicator const comm = choose(chosen);
  DefaultFloatingPoint const mode;
  if (comm.size() == 1) {
    wait();
  } else {
    agree(comm, call + " of " + state_->signature(), state_->take_rejection(true),
          state_->whole_checkpoint());
  }
  in_step(comm, [&] { reduction(executor, comm); });
}

void Metric::save(std::string const& path, std::optional<Communicator> const& communicator) const {
  Communicator const comm = described(choose(communicator), "save()", checkpoint_advice);
  agree(comm, "save(" + path + ") of " + state_->signature(),
        state_->take_rejection(comm.size() > 1), state_->whole_checkpoint());
  save_checkpoint(comm, *state_, path);
}

void Metric::load(std::string const& path, std::optional<Communicator> const& communicator) {
  Communicator const comm = described(choose(communicator), "load()", checkpoint_advice);
  agree(comm, "load(" + path + ") of " + state_->signature(), std::nullopt);
  replace_state([&](State& empty) {
    load_checkpoint(comm, empty, path);
    if (comm.size() == 1) empty.note_whole_checkpoint(version_of(path));
  });
}

std::string Metric::to_bytes() const {
  wait();
  std::string bytes;
  save_checkpoint(Communicator::none(), *state_, "bytes", &bytes);
  return bytes;
}

void Metric::from_bytes(std::string_view bytes) {
  replace_state(
      [&](State& empty) { load_checkpoint(Communicator::none(), empty, "bytes", bytes); });
}

void Metric::replace_state(std::function<void(State&)> const& fill) {
  auto loaded = std::make_unique<State>(state_->layout(), state_->memory());
  fill(*loaded);
  state_->settled();
  state_ = std::move(loaded);
}

}  // namespace metrikos
