#include <algorithm>

#include <fmt/ranges.h>

#include <metrikos/collection.hpp>

#include "comm/src/reduce_totals.hpp"
#include "core/src/floating_point.hpp"
#include "metrics/src/streaming/ambiguity.hpp"
#include "metrics/src/streaming/statistic.hpp"

namespace metrikos {

using namespace streaming;

namespace {

constexpr std::array input_members{&Inputs::preds, &Inputs::target,  &Inputs::weights,
                                   &Inputs::mask,  &Inputs::queries, &Inputs::climatology};

bool takes_input(MetricInfo const& metric, int input) {
  return std::ranges::count(metric.inputs, Inputs::names[input], &Parameter::name) > 0;
}

/// The request's own options, else the shared ones.
Options stated(Request const& request, Options const& shared) {
  Options options;
  for (OptionInfo const& info : option_table()) {
    std::string const own = request.options.get(info.name);
    if (request.metric.option(info.name) != nullptr) {
      options.set(info.name, own.empty() ? shared.get(info.name) : own);
    } else if (!own.empty()) {
      throw InputError("it does not take the option " + info.name);
    }
  }
  return options;
}

Options with_defaults(Options options, MetricInfo const& metric) {
  for (OptionInfo const& info : option_table()) {
    Parameter const* const parameter = metric.option(info.name);
    if (parameter == nullptr || !options.get(info.name).empty()) continue;
    if (parameter->required) {
      throw InputError(fmt::format("it needs the option {} ({})", info.name, info.help));
    }
    options.set(info.name, parameter->default_value);
  }
  return options;
}

/// Defaults are left out, so that a new option does not disown old checkpoints.
std::string signature_of(MetricInfo const& metric, Options const& options) {
  std::vector<std::string> settings;
  for (OptionInfo const& info : option_table()) {
    std::string const text = options.get(info.name);
    if (text.empty() || text == metric.option(info.name)->default_value) continue;
    settings.push_back(info.name + '=' + text);
  }
  if (settings.empty()) return metric.name;
  return fmt::format("{}({})", metric.name, fmt::join(settings, ", "));
}

// A program that gains one of these options still loads the checkpoints that it wrote without it.

Options without_leniency(Options options) {
  options.accept.reset();
  options.all_classes.reset();
  options.one_hot.reset();
  if (is_nan(options.zero_division.value_or(0))) options.zero_division.reset();
  return options;
}

Options without_default_task(Options options) {
  if (options.task == Task::binary && !options.classes) options.task.reset();
  return without_leniency(std::move(options));
}

/// For a result whose formula has given no reason.
std::string why_not_finite(std::vector<Values> const& results) {
  bool const is_curve = results.size() > 1;  // whose first threshold is infinite
  for (Values const& values : results) {
    // Unlike a search, a count is done in vectors, and a matrix can have a million cells.
    if (std::ranges::count_if(values.data, [](double one) { return !is_finite(one); }) == 0)
      continue;
    for (double const value : values.data) {
      if (is_nan(value)) return "it is undefined where no sample counted";
      if (!is_curve && !is_finite(value)) return "it is infinite, since a sample's part of it is";
    }
  }
  return {};
}

}  // namespace

struct Collection::Plan {
  struct Member {
    Request request;  // with complete options
    std::size_t statistic;
  };

  std::vector<Member> members;
  std::vector<std::unique_ptr<Statistic>> statistics;
  std::vector<Questions> questions;  // that the options leave open, for each statistic
  std::vector<Slot> slots;
  Layout layout{{}, {}, describe};
  std::array<std::string, Inputs::count> refusals;  // why an input must not be given

  Plan(std::vector<Request> const& requests, Options const& shared) {
    DefaultFloatingPoint const mode;
    if (requests.empty()) throw InputError("a collection needs a metric");
    for (Request const& request : requests) {
      try {
        add(request, shared);
      } catch (InputError const& error) {
        throw InputError(fmt::format("{}: {}", request.label, error.what()));
      }
    }
    for (OptionInfo const& info : option_table()) {
      auto const takes = [&](Request const& own) {
        return own.metric.option(info.name) != nullptr;
      };
      if (shared.get(info.name).empty() || std::ranges::any_of(requests, takes)) continue;
      throw InputError("none of the metrics takes the option " + info.name);
    }
    for (int const input : {queries, climatology}) {
      auto const takes = [&](Request const& own) { return takes_input(own.metric, input); };
      if (std::ranges::any_of(requests, takes)) continue;
      refusals[input] = fmt::format("none of the metrics takes the input {}", Inputs::names[input]);
    }
    for (auto const& statistic : statistics) lay_out(*statistic);
    layout.signature = signature(std::identity{});
    layout.equivalents = {signature(without_leniency), signature(without_default_task)};
  }

  std::string signature(std::function<Options(Options const&)> const& shown) const {
    std::vector<std::string> parts;
    for (auto const& [request, statistic] : members)
      parts.push_back(signature_of(request.metric, shown(request.options)));
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  void add(Request request, Options const& shared) {
    for (Member const& member : members) {
      if (member.request.label == request.label) throw InputError("two metrics have this label");
    }
    if (!request.metric.recipe) throw InputError("it has no formula");
    Options const own = stated(request, shared);
    request.options = with_defaults(own, request.metric);
    auto statistic = request.metric.recipe->statistic(request.options);
    auto const same = std::ranges::find_if(
        statistics, [&](auto const& other) { return other->is_like(*statistic); });
    std::size_t const index = same - statistics.begin();
    if (same == statistics.end()) {
      statistics.push_back(std::move(statistic));
      questions.push_back(0);
    } else {
      (*same)->needs |= statistic->needs;
      (*same)->accept = std::min((*same)->accept, statistic->accept);
    }
    questions[index] |= open_questions(request.metric, own);
    if (!takes_input(request.metric, weights))
      refusals[weights] = request.label + " takes no weights";
    members.push_back({std::move(request), index});
  }

  void lay_out(Statistic const& statistic) {
    CellCounts const cells = statistic.cells();
    slots.push_back({layout.totals.size(), layout.rows.size(), cells});
    Index const groups = statistic.reading.group_count();
    auto const add_total = [&](char const* part, Law law, double count) {
      constexpr double beyond_any_limit = 0x1p54;
      layout.totals.push_back({fmt::format("the {} of {}", part, statistic.name), law,
                               Index(std::min(count, beyond_any_limit))});
    };
    add_total("samples", Law::count, 1);
    add_total("counts", Law::count, double(groups) * double(cells.tallies));
    add_total("weights", Law::sum, double(groups) * double(cells.tallies));
    add_total("sums", Law::sum, double(groups) * double(cells.sums));
    add_total("maxima", Law::greatest, double(groups) * double(cells.maxima));
    for (Part const part : {counts, sums, maxima})
      check_size(layout.totals[slots.back().first_total + part]);
    for (Layout::Rows const& table : statistic.tables()) {
      layout.rows.emplace_back(table).series = groups * greater<Index>(cells.tallies, 1);
    }
  }

  void check_inputs(Inputs const& inputs) const {
    for (int input = 0; input < Inputs::count; ++input) {
      if (!refusals[input].empty() && inputs[input].given()) throw InputError(refusals[input]);
    }
  }

  void fold(State const& state, State::Batch& batch, Inputs const& inputs,
            std::span<Questions> open) const {
    for (std::size_t i = 0; i < statistics.size(); ++i) {
      Statistic const& statistic = *statistics[i];
      Alignment const alignment(statistic.reading, statistic.reads_target(), inputs);
      open[i] = settle(open[i], statistic.reading, alignment, inputs);
      statistic.fold({state, batch, slots[i], Feed(statistic.reading, alignment, inputs, batch)});
      if (auto const fault = batch.fault())
        throw bad_value(*fault, statistic.reading, alignment, inputs);
    }
  }

  /// The formula's results for each index into the kept axes, stacked.
  void evaluate(Member const& member, Reduced const& reduced, Results& results) const {
    auto const& [metric, options, label] = member.request;
    std::string warning;
    Group group{*statistics[member.statistic], slots[member.statistic].cells, reduced, warning, 0};
    std::vector<Values> stacked = metric.recipe->formula(group, options);
    while ((group.index += group.lane_count()) < group.statistic.reading.group_count()) {
      std::vector<Values> const next = metric.recipe->formula(group, options);
      for (std::size_t i = 0; i < stacked.size(); ++i) {
        stacked[i].data.insert(stacked[i].data.end(), next[i].data.begin(), next[i].data.end());
      }
    }
    if (warning.empty()) warning = why_not_finite(stacked);
    if (reduced.totals[sample_count].words.empty()) {
      warning = "no sample counted";
    } else if (!warning.empty()) {
      warning = label + ": " + warning;
    }
    if (!warning.empty() && std::ranges::count(results.warnings, warning) == 0)
      results.warnings.push_back(warning);
    for (std::size_t i = 0; i < stacked.size(); ++i) {
      auto& [data, shape] = stacked[i];
      shape.insert(shape.begin(), options.keep_shape.begin(), options.keep_shape.end());
      std::ranges::replace_if(data, [](double value) { return is_nan(value); }, undefined);
      results.entries.push_back(
          {label, stacked.size() > 1 ? metric.results[i] : "", std::move(stacked[i])});
    }
  }
};

Array& Inputs::operator[](int input) { return this->*input_members.at(input); }

Array const& Inputs::operator[](int input) const { return this->*input_members.at(input); }

BadValue::BadValue(int input, std::vector<std::int64_t> position, std::string complaint)
    : InputError(
          fmt::format("{}[{}] {}", Inputs::names.at(input), fmt::join(position, ", "), complaint)),
      input(input),
      position(std::move(position)),
      complaint(std::move(complaint)) {}

Values const& Results::array(std::string_view name) const {
  std::vector<std::string> names;
  for (Entry const& entry : entries) {
    if (names.emplace_back(entry.name()) == name) return entry.values;
  }
  throw InputError(
      fmt::format("no result is named \"{}\". There are: {}", name, fmt::join(names, ", ")));
}

double Results::operator[](std::string_view name) const {
  Values const& values = array(name);
  if (values.shape.empty()) return values.data[0];
  throw InputError(fmt::format("{} has the shape {}; read it with array()", name, values.shape));
}

Request::Request(MetricInfo metric, Options options, std::string label)
    : metric(std::move(metric)),
      options(std::move(options)),
      label(label.empty() ? this->metric.name : std::move(label)) {}

Collection::Collection(std::vector<Request> const& requests, Options const& shared)
    : Collection(shared, std::make_shared<Plan const>(requests, shared)) {}

Collection::Collection(Options const& shared, std::shared_ptr<Plan const> plan)
    : Metric(plan->layout, shared.compute_on_cpu),
      plan_(std::move(plan)),
      open_questions_(plan_->questions) {}

void Collection::update(Executor executor, Inputs const& inputs) {
  state().update(executor, [this, &inputs](State::Batch& batch) {
    plan_->check_inputs(inputs);
    auto const elsewhere = [&](auto member) {
      return (inputs.*member).given() && (inputs.*member).memory() != state().memory();
    };
    if (std::ranges::none_of(input_members, elsewhere))
      return plan_->fold(state(), batch, inputs, open_questions_);
    Inputs near = inputs;
    for (auto const member : input_members)
      near.*member = batch.staging().reachable(inputs.*member);
    plan_->fold(state(), batch, near, open_questions_);
  });
}

void Collection::merge_statistics(Collection const& other) {
  auto const same = [](auto const& a, auto const& b) {
    return a->is_like(*b) && a->needs == b->needs;
  };
  if (!std::ranges::equal(plan_->statistics, other.plan_->statistics, same)) {
    throw InputError(fmt::format("{} does not keep what {} needs", other.state().signature(),
                                 state().signature()));
  }
  state().merge(other.state());
}

Results Collection::compute(std::optional<Communicator> const& communicator) const {
  DefaultFloatingPoint const mode;
  Results results;
  std::vector<Total> totals;
  std::vector<Reduced> reduced;
  reduce(communicator, [&](Executor executor, Communicator const& comm) {
    Region const region("metrikos::collection::compute");
    totals = reduce_totals(comm, state().totals());
    for (std::size_t i = 0; i < plan_->statistics.size(); ++i) {
      Slot const& slot = plan_->slots[i];
      reduced.push_back({std::span(totals).subspan(slot.first_total, part_count)});
      plan_->statistics[i]->finish({executor, comm, state(), slot, reduced.back()});
    }
    results.coverage.ranks = comm.size();
  });
  if (auto const& words = totals[sample_count].words; !words.empty())
    results.coverage.samples = words[0];
  for (auto const& member : plan_->members)
    plan_->evaluate(member, reduced[member.statistic], results);
  return results;
}

std::vector<BatchAxis> Collection::batch_axes(Inputs const& inputs) {
  plan_->check_inputs(inputs);
  constexpr int unknown = -2;
  BatchAxis open{true, {}};
  open.of_input.fill(unknown);
  std::vector<BatchAxis> axes(std::max(0, inputs.preds.rank()), open);
  for (auto questions = open_questions_.begin(); auto const& statistic : plan_->statistics) {
    Alignment const samples(statistic->reading, statistic->reads_target(), inputs);
    *questions = settle(*questions, statistic->reading, samples, inputs);
    ++questions;
    if (samples.class_axis >= 0) {
      axes[samples.class_axis].divisible = false;
      axes[samples.class_axis].holds_classes = true;
    }
    for (int i = 0; i < samples.rank; ++i) {
      BatchAxis& axis = axes[samples.axis[preds][i]];
      if (samples.group_stride[i] != 0 || (samples.whole_rows && i + 1 == samples.rank))
        axis.divisible = false;
      for (int input = 0; input < Inputs::count; ++input) {
        if (!samples.used[input]) continue;
        int const before = std::exchange(axis.of_input[input], samples.axis[input][i]);
        if (before != unknown && before != axis.of_input[input]) axis.divisible = false;
      }
    }
  }
  for (BatchAxis& axis : axes) std::ranges::replace(axis.of_input, unknown, -1);
  return axes;
}

}  // namespace metrikos
