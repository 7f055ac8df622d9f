#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include <unistd.h>

#include "comm/src/collectives.hpp"
#include "tests/unit/streaming.hpp"

namespace metrikos::testing {
namespace {

namespace fs = std::filesystem;

class Checkpoint : public ::testing::Test {
 protected:
  Checkpoint() {
    if (world.rank() == 0) fs::create_directory(folder);
  }
  ~Checkpoint() override {
    if (world.rank() == 0) fs::remove_all(folder);
  }

  static Collection filled() {
    Collection metrics({"mse", "auroc"});
    metrics.update(Reals{0.25, 0.5, 0.75}, Reals{0, 1, 0});
    return metrics;
  }
  std::string bytes() const {
    std::string content(fs::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content));
    return content;
  }
  void overwrite(std::string const& content) const {
    std::ofstream(path, std::ios::binary) << content;
  }

  Communicator world = Communicator::world();
  fs::path folder = fs::temp_directory_path() /
                    ("metrikos-checkpoint-" + all_gather_text(world, std::to_string(getpid()))[0]);
  std::string path = folder / "state";
};

using RanksCheckpoint = Checkpoint;

TEST_F(Checkpoint, ReplacesTheState) {
  Collection metrics = filled();
  metrics.save(path);
  metrics.update(Reals{1}, Reals{1});
  metrics.load(path);
  EXPECT_EQ(bits_of(alone(metrics)), bits_of(alone(filled())));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Checkpoint, IsRefusedWithAnyByteChangedMissingOrAdded) {
  Collection metrics = filled();
  metrics.save(path);
  metrics.update(Reals{1}, Reals{1});
  Results const before = alone(metrics);
  std::string const good = bytes();
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string changed = good;
    changed[i] = char(changed[i] ^ 1 << i % 8);
    for (std::string const& bad : {changed, good.substr(0, i)}) {
      overwrite(bad);
      ASSERT_THAT(error_of([&] { metrics.load(path); }), ::testing::StartsWith(path + ": ")) << i;
    }
  }
  overwrite(good + '\0');
  EXPECT_THAT(error_of([&] { metrics.load(path); }), HasSubstr("after its end"));
  EXPECT_EQ(bits_of(alone(metrics)), bits_of(before));
}

TEST_F(Checkpoint, IsRefusedByOtherMetricsAndOptions) {
  Collection({"f1"}, {.classes = 3}).save(path);
  EXPECT_EQ(error_of([&] { Collection({"f1"}, {.classes = 4}).load(path); }),
            path + ": the checkpoint is of f1(classes=3), not of f1(classes=4)");
  EXPECT_THAT(error_of([&] { MeanAveragePrecision().load(path); }), HasSubstr("is of f1"));
}

TEST_F(Checkpoint, OfALaterVersionSaysSo) {
  filled().save(path);
  overwrite(bytes().replace(8, 1, 1, '\3'));
  EXPECT_THAT(error_of([&] { filled().load(path); }), HasSubstr("format version 3"));
}

TEST_F(Checkpoint, FollowsLinksAndKeepsTheFilesMode) {
  fs::path const link = folder / "latest";
  fs::create_symlink("middle", link);
  fs::create_symlink(fs::path(path).filename(), folder / "middle");
  Collection({"mse", "auroc"}).save(link);  // nothing is there yet
  for (auto const mode : {fs::perms(0600), fs::perms(0664)}) {
    fs::permissions(path, mode);
    filled().save(link);
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(bytes(), filled().to_bytes());
    EXPECT_EQ(fs::status(path).permissions(), mode);
  }
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT(error_of([&] { filled().save(folder / "loop"); }), HasSubstr("symbolic links"));
}

TEST_F(Checkpoint, LoadsIntoAProgramThatNowStatesHowItsInputsAreRead) {
  Collection earlier({"precision", "mean"});
  earlier.update(Reals{1, 1}, Reals{0, 1});
  Collection later(
      {"precision", "mean"},
      {.accept = Accept::nan, .class_axis = 1, .task = Task::binary, .zero_division = NAN});
  later.from_bytes(earlier.to_bytes());
  EXPECT_EQ(alone(later)["precision"], 0.5);
  Collection const of_classes({"precision"}, {.classes = 2});
  Collection binary({"precision"}, {.classes = 2, .task = Task::binary});
  EXPECT_THAT(error_of([&] { binary.from_bytes(of_classes.to_bytes()); }), HasSubstr("is of"));
}

TEST_F(RanksCheckpoint, FailsOnAllRanksAlike) {
  Collection metrics = filled();
  EXPECT_THAT(error_of([&] { metrics.save(folder / "missing" / "state", world); }),
              HasSubstr("cannot write"));
  EXPECT_THAT(error_of([&] { metrics.load(path, world); }), HasSubstr("cannot read"));
  EXPECT_EQ(metrics.compute(world).coverage.samples, 3 * world.size());
}

TEST_F(RanksCheckpoint, ThatEveryRankLoadedWholeDoesNotCountTwice) {
  if (world.size() == 1) GTEST_SKIP();
  filled().save(path, world);
  Collection metrics = filled();
  metrics.load(path, Communicator::none());
  EXPECT_THAT(error_of([&] { metrics.compute(world); }), HasSubstr("each loaded all of"));
  EXPECT_THAT(error_of([&] { Collection(metrics).save(path, world); }), HasSubstr("count twice"));
  if (world.rank() != 0) metrics.reset();
  EXPECT_EQ(metrics.compute(world).coverage.samples, 3 * world.size());
}

TEST_F(RanksCheckpoint, SharesOutRowsAndCountsTotalsOnce) {
  Reals preds(300'000);
  Reals target(preds.size());
  std::mt19937_64 random(world.rank());
  for (std::size_t i = 0; i < preds.size(); ++i)
    preds[i] = double(random() % 1000) + 100 * (target[i] = double(i % 2));
  Collection saved({"sum", "auroc"});
  saved.update(preds, target);
  saved.save(path, world);
  Results const expected = saved.compute(world);

  Collection loaded({"sum", "auroc"});
  loaded.load(path, world);
  EXPECT_EQ(bits_of(loaded.compute(world)), bits_of(expected));
  loaded.load(path, Communicator::none());
  EXPECT_EQ(bits_of(alone(loaded)), bits_of(expected));
  agree(world, "the end of the test", {});
}

TEST_F(RanksCheckpoint, KeepsDetectionsWithTheirImages) {
  constexpr std::int64_t images = 3000;
  constexpr std::int64_t per_image = 20;
  std::mt19937_64 random(world.rank());
  std::vector<std::array<double, 4>> boxes;
  Reals scores;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> ids;
  for (std::int64_t image = 0; image < images; ++image) {
    for (std::int64_t i = 0; i < image % (2 * per_image); ++i) {
      boxes.push_back({0, 0, double(10 + random() % 90), double(10 + random() % 90)});
      scores.push_back(double(random() % 100));
    }
    offsets.push_back(std::ssize(scores));
    ids.push_back(image + world.rank() * (images - 10));  // some are on two ranks
  }
  std::vector<int> const labels(scores.size());
  std::vector truths(boxes.rbegin(), boxes.rend());
  MeanAveragePrecision saved({.shared_ids = true});
  saved.update({offsets, boxes, scores, labels}, {offsets, truths, labels}, ids);
  saved.save(path, world);
  DetectionResult const expected = saved.compute(world);

  for (Communicator const& comm : {world, Communicator::none()}) {
    MeanAveragePrecision loaded({.shared_ids = true});
    loaded.load(path, comm);
    EXPECT_GT(loaded.compute(Communicator::none()).coverage.samples, 0);
    DetectionResult const result = loaded.compute(comm);
    EXPECT_EQ(result.stats, expected.stats);
    EXPECT_EQ(result.coverage.samples, expected.coverage.samples);
  }
  agree(world, "the end of the test", {});
}

}  // namespace
}  // namespace metrikos::testing
