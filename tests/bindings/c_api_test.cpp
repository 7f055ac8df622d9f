// Suites whose names begin with "Ranks" also run under mpiexec.

#include <cmath>
#include <filesystem>
#include <random>

#include <unistd.h>

#include <metrikos/metrikos.h>

#include "tests/unit/streaming.hpp"

#ifdef METRIKOS_HAS_MPI
#include <metrikos/mpi.h>
#endif

namespace metrikos::testing {
namespace {

using ::testing::ElementsAre;
using Handle = std::unique_ptr<metrikos_metric, decltype(&metrikos_destroy)>;
using Extents = std::vector<std::int64_t>;

int world_rank = -1;
int world_size = -1;

#define EXPECT_OK(call) EXPECT_EQ(call, METRIKOS_OK) << metrikos_last_error()

std::string refusal(metrikos_status status) {
  return status == METRIKOS_BAD_INPUT ? metrikos_last_error() : "no refusal";
}

Handle made(char const* names, char const* options = nullptr) {
  metrikos_metric* metric = nullptr;
  EXPECT_OK(metrikos_create(&metric, names, options));
  return {metric, metrikos_destroy};
}

struct Input {
  char const* name;
  Reals values;
  Extents shape{std::ssize(values)};
};

/// Values go as doubles, but offsets as integers.
metrikos_status update(Handle const& metric, std::vector<Input> const& batch) {
  std::vector<metrikos_input> inputs;
  std::vector<std::vector<std::int64_t>> integers(batch.size());
  for (auto const& [name, values, shape] : batch) {
    metrikos_input input{
        name, values.data(), METRIKOS_FLOAT64, int(shape.size()), shape.data(), nullptr, 0};
    if (std::string_view const text = name != nullptr ? name : ""; text.ends_with("offsets")) {
      input.data = (integers[inputs.size()] = {values.begin(), values.end()}).data();
      input.type = METRIKOS_INT64;
    }
    inputs.push_back(input);
  }
  return metrikos_update(metric.get(), inputs.data(), inputs.size());
}

double computed(Handle const& metric, char const* name) {
  double value = -1;
  EXPECT_OK(metrikos_compute(metric.get(), nullptr));
  EXPECT_OK(metrikos_value(metric.get(), name, &value));
  return value;
}

TEST(CApi, PrintsNewWarningsUnlessTheCallerTakesThem) {
  metrikos_metric* map = nullptr;
  EXPECT_OK(metrikos_create_box_map(&map, nullptr));
  std::array<std::pair<Handle, char const*>, 2> const cases{
      {{made("mean"), "no sample counted"}, {Handle(map, metrikos_destroy), "no image counted"}}};
  for (auto const& [metric, words] : cases) {
    auto const printed = [own = metric.get()](bool prints) {
      EXPECT_OK(metrikos_print_warnings(own, int(prints)));
      ::testing::internal::CaptureStderr();
      EXPECT_OK(metrikos_compute(own, nullptr));
      return ::testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(printed(false), "");
    char const* lines = nullptr;
    EXPECT_OK(metrikos_warnings(metric.get(), &lines));
    EXPECT_THAT(lines, HasSubstr(words));
    EXPECT_EQ(printed(true), std::string("metrikos: warning: ") + lines);
    EXPECT_EQ(printed(true), "");
  }
}

TEST(CApi, EveryRowOfTheTableGivesTheBitsOfCxx) {
  std::mt19937 random(1);
  auto const draws = [&](int count, int levels, double scale) {
    Reals values(count);
    for (double& value : values) value = double(random() % levels) * scale;
    return values;
  };
  metrikos_row const* rows = nullptr;
  std::size_t count = 0;
  EXPECT_OK(metrikos_table(&rows, &count));
  ASSERT_EQ(count, metric_table().size());
  for (metrikos_row const& row : std::span(rows, count)) {
    SCOPED_TRACE(row.name);
    MetricInfo const& info = find_metric(row.name);
    Options options;
    std::string text;
    auto const set = [&](std::string const& name, std::string const& value) {
      options.set(name, value);
      text += ' ' + name + '=' + value;
    };
    for (Parameter const& option : info.options) {
      EXPECT_THAT(row.options, HasSubstr(option.name));
      if (option.required) set(option.name, option.name == "low" ? "0" : "3");
    }
    bool const scores = info.name.starts_with("top_k") || info.name == "perplexity";
    if (scores) set("classes", "3");
    if (info.name.starts_with("top_k")) set("k", "2");
    std::int64_t const width = scores || options.members ? 3 : 1;
    std::vector<Input> batch{{"preds", draws(int(40 * width), 64, 1.0 / 64)}};
    if (width > 1) batch[0].shape = {40, width};
    for (char const* name : {"target", "queries", "climatology"}) {
      if (std::string_view(row.inputs).find(name) != std::string_view::npos) {
        batch.push_back({name, draws(40, 2, 1)});
      }
    }

    Collection reference({row.name}, options);
    Inputs inputs;
    for (auto const& [name, values, shape] : batch) {
      inputs[int(std::ranges::find(Inputs::names, name) - Inputs::names.begin())] =
          shaped(values, shape);
    }
    reference.update(inputs);
    Handle const metric = made(row.name, text.c_str());
    EXPECT_OK(update(metric, batch));
    metrikos_results results{};
    EXPECT_OK(metrikos_compute(metric.get(), &results));
    Results copy;
    for (metrikos_result const& entry : std::span(results.entries, results.count)) {
      copy.entries.push_back({entry.name, "", {{entry.data, entry.data + entry.size}}});
      EXPECT_EQ(Extents(entry.shape, entry.shape + entry.rank),
                alone(reference).array(entry.name).shape);
    }
    EXPECT_EQ(bits_of(copy), bits_of(alone(reference)));
  }
}

TEST(CApi, TakesOptionsAsText) {
  Handle const metric = made(" top_k:k=1,top_k:k=2 confusion_matrix",
                             "classes=3  ignore-index=9 class_axis=1 compute_on_cpu");
  EXPECT_OK(
      update(metric, {{"target", {1, 2, 9}}, {"preds", {5, 4, 3, 0, 1, 2, 0, 0, 0}, {3, 3}}}));
  EXPECT_EQ(computed(metric, "top_k:k=1"), 0.5);
  EXPECT_EQ(computed(metric, "top_k:k=2"), 1);
  metrikos_result matrix{};
  EXPECT_OK(metrikos_find(metric.get(), "confusion_matrix", &matrix));
  EXPECT_THAT(Reals(matrix.data, matrix.data + matrix.size),
              ElementsAre(0, 0, 0, 1, 0, 0, 0, 0, 1));
}

TEST(CApi, ReadsStridedArraysOfOtherTypes) {
  std::array<std::int16_t, 6> const values{1, 100, -2, 100, 7, 100};
  std::array<bool, 3> const mask{true, true, false};
  std::int64_t const length = 3;
  std::int64_t const backwards = -2;
  std::array<metrikos_input, 2> const inputs{
      {{"preds", &values[4], METRIKOS_INT16, 1, &length, &backwards, 0},
       {"mask", mask.data(), METRIKOS_BOOL, 1, &length, nullptr, 0}}};
  Handle const metric = made("sum");
  EXPECT_OK(metrikos_update(metric.get(), inputs.data(), inputs.size()));
  EXPECT_EQ(computed(metric, "sum"), 5);
}

TEST(CApi, RefusesBadText) {
  auto const creating = [](char const* names, char const* options) {
    Handle const earlier = made("sum");
    metrikos_metric* metric = earlier.get();
    std::string message = refusal(metrikos_create(&metric, names, options));
    EXPECT_EQ(metric, nullptr);
    return message;
  };
  EXPECT_THAT(creating("nope", nullptr), HasSubstr("no metric named \"nope\""));
  EXPECT_THAT(creating("", nullptr), HasSubstr("needs a metric"));
  EXPECT_THAT(creating(nullptr, nullptr), HasSubstr("names is NULL"));
  EXPECT_THAT(creating("f1", "classes=many"), HasSubstr("the option classes is \"many\""));
  EXPECT_THAT(creating("f1:colour=red", ""), HasSubstr("no option named \"colour\""));
  EXPECT_THAT(creating("f1", "compute_on_cpu=1"), HasSubstr("one of false, true"));
  metrikos_metric* map = nullptr;
  EXPECT_THAT(refusal(metrikos_create_box_map(&map, "box_format=xy")), HasSubstr("one of xyxy"));
  EXPECT_THAT(refusal(metrikos_create_box_map(&map, "max_detections=1.5")), HasSubstr("whole"));
  EXPECT_THAT(refusal(metrikos_create_box_map(&map, "k=1")), HasSubstr("no option named \"k\""));
}

TEST(CApi, RefusesBadInputsAndKeepsTheRest) {
  Handle const metric = made("sum histogram", "low=0 high=4 compute_on_cpu");  // a GPU tells later
  double value = 0;
  EXPECT_THAT(refusal(metrikos_value(metric.get(), "sum", &value)), HasSubstr("metrikos_compute"));
  EXPECT_OK(update(metric, {{"preds", {1, 2}}}));
  EXPECT_THAT(refusal(update(metric, {{"preds", {1, NAN}}})), HasSubstr("preds[1] is NaN"));
  EXPECT_THAT(refusal(update(metric, {{"pred", {1}}})), HasSubstr("one of preds, target"));
  EXPECT_THAT(refusal(update(metric, {{"preds", {1}}, {"preds", {1}}})), HasSubstr("twice"));
  EXPECT_THAT(refusal(update(metric, {{nullptr, {1}}})), HasSubstr("name is NULL"));

  std::int64_t const one = 1;
  auto const giving = [&](metrikos_input const& input) {
    return refusal(metrikos_update(metric.get(), &input, 1));
  };
  EXPECT_THAT(giving({"preds", &value, 0, 1, &one, nullptr, 0}), HasSubstr("no valid type"));
  EXPECT_THAT(giving({"preds", &value, METRIKOS_FLOAT64, 9, &one, nullptr, 0}), HasSubstr("axes"));
  EXPECT_THAT(giving({"preds", &value, METRIKOS_FLOAT64, 1, nullptr, nullptr, 0}),
              HasSubstr("no shape"));
  EXPECT_THAT(giving({"preds", nullptr, METRIKOS_FLOAT64, 1, &one, nullptr, 0}),
              HasSubstr("no data"));
  if (Executor().on_host()) {
    EXPECT_THAT(giving({"preds", &value, METRIKOS_FLOAT64, 1, &one, nullptr, 1}),
                HasSubstr("no CUDA"));
  }
  EXPECT_THAT(refusal(metrikos_reset(nullptr)), HasSubstr("the metric is NULL"));

  EXPECT_EQ(computed(metric, "sum"), 3);
  EXPECT_THAT(refusal(metrikos_value(metric.get(), "mean", &value)), HasSubstr("There are: sum"));
  EXPECT_THAT(refusal(metrikos_value(metric.get(), "histogram.counts", &value)),
              HasSubstr("metrikos_find"));
}

TEST(CApi, MergesResetsSavesAndLoads) {
  auto const path = std::filesystem::current_path() / ("c-api-" + std::to_string(getpid()));
  Handle const first = made("sum");
  Handle const second = made("sum");
  EXPECT_OK(update(first, {{"preds", {1, 2}}}));
  EXPECT_OK(metrikos_save(first.get(), path.c_str()));
  EXPECT_OK(metrikos_load(second.get(), path.c_str()));
  std::filesystem::remove(path);
  EXPECT_THAT(refusal(metrikos_load(second.get(), path.c_str())), HasSubstr(path.string()));
  EXPECT_OK(metrikos_merge(first.get(), second.get()));
  EXPECT_EQ(metrikos_merge(first.get(), made("mean").get()), METRIKOS_BAD_INPUT);
  EXPECT_OK(metrikos_reset(second.get()));
  EXPECT_EQ(computed(first, "sum"), 6);
  EXPECT_EQ(computed(second, "sum"), 0);
}

TEST(CApi, ScoresBoxes) {
  metrikos_metric* raw = nullptr;
  EXPECT_OK(metrikos_create_box_map(&raw, "box_format=xywh iou_thresholds=0.5,0.75"));
  Handle const map(raw, metrikos_destroy);
  // Class 4 is found at an IoU of 0.6. Class 7 is found exactly, and also has a crowd region.
  EXPECT_OK(update(map, {{"offsets", {0, 2}},
                         {"boxes", {10, 10, 10, 6, 50, 50, 10, 10}, {2, 4}},
                         {"scores", {0.9, 0.8}},
                         {"labels", {4, 7}},
                         {"truth_offsets", {0, 3}},
                         {"truth_boxes", {10, 10, 10, 10, 50, 50, 10, 10, 90, 90, 5, 5}, {3, 4}},
                         {"truth_labels", {4, 7, 7}},
                         {"truth_crowds", {0, 0, 1}}}));
  EXPECT_NEAR(computed(map, "map"), 0.75, 1e-12);
  metrikos_result result{};
  EXPECT_OK(metrikos_find(map.get(), "classes", &result));
  EXPECT_THAT(Reals(result.data, result.data + result.size), ElementsAre(4, 7));
  EXPECT_OK(metrikos_find(map.get(), "mar_per_class", &result));
  EXPECT_THAT(Reals(result.data, result.data + result.size), ElementsAre(0.5, 1));
}

TEST(RanksCApi, ReducesOverTheWorldOrOneRank) {
  Handle const metric = made("sum");
  EXPECT_OK(update(metric, {{"preds", {world_rank + 1.0}}}));
  metrikos_results results{};
  EXPECT_OK(metrikos_compute(metric.get(), &results));
  EXPECT_EQ(results.entries[0].data[0], world_size * (world_size + 1) / 2);
  EXPECT_EQ(results.ranks, world_size);
  EXPECT_EQ(results.samples, world_size);
  EXPECT_OK(metrikos_compute_per_rank(metric.get(), 1));
  EXPECT_EQ(computed(metric, "sum"), world_rank + 1);
}

#ifdef METRIKOS_HAS_MPI
TEST(RanksCApi, ReducesOverACommunicatorOfCOrFortran) {
  Handle const metric = made("sum");
  if (world_size == 1) {
    EXPECT_THAT(refusal(metrikos_set_fortran_comm(metric.get(), 0, 0)), HasSubstr("running"));
    return;
  }
  EXPECT_OK(update(metric, {{"preds", {1}}}));
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0 ? 0 : 1, 0, &part);
  EXPECT_OK(metrikos_set_comm(metric.get(), part, 0));
  MPI_Comm_free(&part);
  EXPECT_EQ(computed(metric, "sum"), world_rank == 0 ? 1 : world_size - 1);
  EXPECT_OK(metrikos_set_fortran_comm(metric.get(), MPI_Comm_c2f(MPI_COMM_WORLD), 0));
  EXPECT_EQ(computed(metric, "sum"), world_size);
}

TEST(RanksCApi, TellsATimeoutFromOtherFailures) {
  if (world_size == 1) GTEST_SKIP();
  Handle const metric = made("sum");
  EXPECT_OK(metrikos_set_comm(metric.get(), MPI_COMM_WORLD, 0.05));
  if (world_rank != 0) return;
  EXPECT_EQ(metrikos_compute(metric.get(), nullptr), METRIKOS_TIMEOUT);
  EXPECT_THAT(metrikos_last_error(), HasSubstr("waited"));
  EXPECT_EQ(metrikos_compute(metric.get(), nullptr), METRIKOS_COMMUNICATION_FAILED);
}

// Keeps the other ranks from ending while rank 0 waits for them above.
TEST(RanksCApi, TheWorldWorksAfterATimeout) {
  Handle const metric = made("sum");
  EXPECT_OK(update(metric, {{"preds", {1}}}));
  EXPECT_EQ(computed(metric, "sum"), world_size);
}
#endif

}  // namespace
}  // namespace metrikos::testing

int main(int argc, char** argv) {
  using namespace metrikos::testing;
  ::testing::InitGoogleTest(&argc, argv);
  return metrikos_init(&world_rank, &world_size) == METRIKOS_OK ? RUN_ALL_TESTS() : EXIT_FAILURE;
}
