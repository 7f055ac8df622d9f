// What jobs do with their ranks, well and badly. The test that names a scenario starts its
// processes.

#include <csignal>
#include <ctime>
#include <thread>

#include <Kokkos_Core.hpp>

#include <metrikos/mpi.hpp>

#include "tests/unit/errors.hpp"
#include "tests/unit/scenes.hpp"

namespace metrikos::testing {
namespace {

std::vector<Scene> const& scenes() {
  static std::vector<Scene> const all = make_scenes(300);
  return all;
}

Communicator start(InitOptions const& options = {}) {
  init(options);
  return Communicator::world();
}

void expect_right(Communicator const& comm, std::vector<Scene> const& all = scenes()) {
  EXPECT_EQ(bits_of(metric_of(all, comm.rank(), comm.size()).compute(comm)), expected_bits(all));
}

/// The host program's own traffic, which any stray message of ours would spoil.
class Training {
 public:
  Training() {
    MPI_Irecv(&received_, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request_);
  }

  void finish() {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
    EXPECT_EQ(received_, (rank + size - 1) % size);
    MPI_Barrier(MPI_COMM_WORLD);
  }

 private:
  int received_ = -1;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

TEST(Scenario, ChiefAlone) {
  Communicator const world = start();
  Training training;
  MeanAveragePrecision metric = metric_of(scenes());
  if (world.rank() == 0) {
    EXPECT_EQ(bits_of(metric.compute(Communicator::none())), expected_bits(scenes()));
    metric.compute_per_rank();
    EXPECT_EQ(metric.compute().coverage.ranks, 1);
    metric.compute_per_rank(false);
    ScopedCommunicator const alone(Communicator::none());
    EXPECT_EQ(metric.compute().coverage.ranks, 1);
  }
  EXPECT_EQ(metric.compute().coverage.ranks, world.size());
  training.finish();
}

TEST(Scenario, DisabledByVariable) {
  Communicator const world = start();
  MeanAveragePrecision const metric = metric_of(scenes());
  if (world.rank() == 0) {
    EXPECT_EQ(metric.compute().coverage.ranks, 1);
  }
  EXPECT_EQ(metric.compute(world).coverage.ranks, world.size());
}

TEST(Scenario, ChiefAloneByMistake) {
  Communicator const world = start();
  Training training;
  MeanAveragePrecision const metric = metric_of(scenes());
  if (world.rank() == 0) {
    EXPECT_EQ(error_of<TimeoutError>([&] { metric.compute(world.with_timeout(Seconds(0.5))); }),
              "compute() waited 0.5 s for ranks 1-2. To evaluate on this rank alone, pass "
              "Communicator::none() or set METRIKOS_DISABLE_DISTRIBUTED_METRICS=1.");
  }
  training.finish();
  EXPECT_THAT(error_of<CommunicationError>([&] { metric.compute(); }), HasSubstr("waited 0.5 s"));
  EXPECT_EQ(bits_of(metric.compute(Communicator::none())), expected_bits(scenes()));
  expect_right(world.subgroup({0, 1, 2}));
}

TEST(Scenario, OthersAreStuck) {
  if (start().rank() != 0) std::this_thread::sleep_for(std::chrono::minutes(10));
  MeanAveragePrecision().compute();
}

TEST(Scenario, OthersHaveEnded) {
  if (start().rank() != 0) return;
  EXPECT_THAT(error_of<CommunicationError>([] { MeanAveragePrecision().compute(); }),
              HasSubstr("ended without calling it. To evaluate on this rank alone"));
}

// The last rank to arrive finishes at once, so the sleepers find its parcel and its notice
// together.
TEST(Scenario, GivingUpSparesEarlierExchanges) {
  Communicator const world = start();
  auto const nothing = [] { return Parcels(std::vector<std::size_t>(3)); };
  if (world.rank() == 0) std::this_thread::sleep_for(Seconds(0.3));
  world.exchange(nothing());
  if (world.rank() == 0) return world.abandon("tired");
  EXPECT_THAT(error_of<CommunicationError>([&] { world.exchange(nothing()); }),
              HasSubstr("rank 0 gave up: tired"));
}

TEST(Scenario, ChiefOutlastsTheTimeout) {
  if (start({.timeout = Seconds(2)}).rank() != 0) return;
  std::this_thread::sleep_for(Seconds(3));
  expect_right(Communicator::none());
}

TEST(Scenario, TwoFleets) {
  Communicator const world = start();
  int const fleet = world.rank() % 2;
  auto const own = make_scenes(200, 3, 5 + fleet);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, fleet, 0, &half);
  Communicator const from_host = from_mpi(half);
  MPI_Comm_free(&half);
  expect_right(from_host, own);
  expect_right(world.split(fleet), own);
  if (fleet == 1) expect_right(world.subgroup({3, 1}), own);
  if (world.rank() > 0) expect_right(world.subgroup({1, 2, 3}));
  expect_right(world);
}

TEST(Scenario, HostOwnsMpiAndKokkos) {
  MPI_Init(nullptr, nullptr);
  Kokkos::initialize(
      Kokkos::InitializationSettings().set_num_threads(1).set_disable_warnings(true));
  Training training;
  EXPECT_THAT(error_of([] { MeanAveragePrecision().compute(); }),
              HasSubstr("MPI is running with 3 ranks, and no communicator was chosen"));
  Communicator const outlives_mpi = from_mpi(MPI_COMM_WORLD);
  expect_right(outlives_mpi);
  expect_right(Communicator::world());
  init();
  EXPECT_EQ(metric_of(scenes()).compute().coverage.ranks, 3);
  finalize();
  training.finish();
  EXPECT_TRUE(Kokkos::is_initialized());
  MeanAveragePrecision const outlives_kokkos = metric_of(scenes());
  Kokkos::finalize();
  MPI_Finalize();
  EXPECT_THAT(error_of<Error>([&] { outlives_kokkos.compute(); }), HasSubstr("finalized"));
}

// MPI gives a freed communicator's context to the next one, with whatever was not received.
TEST(Scenario, UnansweredCallsReachNoLaterCommunicator) {
  MPI_Init(nullptr, nullptr);
  {
    Communicator const hasty = from_mpi(MPI_COMM_WORLD).with_timeout(Seconds(0.05));
    if (hasty.rank() == 0) {
      error_of<TimeoutError>([&] { hasty.exchange(Parcels(std::vector<std::size_t>(2))); });
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Comm later = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &later);
  int found = 0;
  for (int probe = 0; probe < 10 && found == 0; ++probe) {
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, later, &found, MPI_STATUS_IGNORE);
  }
  EXPECT_EQ(found, 0);
  MPI_Comm_free(&later);
  MPI_Finalize();
}

TEST(Scenario, WaitingRanksSleep) {
  Communicator const world = start();
  if (world.rank() == 0) std::this_thread::sleep_for(Seconds(2));
  std::clock_t const before = std::clock();
  expect_right(world);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC) << "a rank that spins burns all 2 s";
}

/// Dies in the middle of a reduction.
class Doomed final : public Transport {
 public:
  Doomed(Communicator inner, int exchanges) : inner_(std::move(inner)), left_(exchanges) {}
  int rank() const override { return inner_.rank(); }
  int size() const override { return inner_.size(); }
  Parcels exchange(Parcels outgoing, Deadline& /*deadline*/) override {
    if (left_-- == 0) std::raise(SIGKILL);
    return inner_.exchange(std::move(outgoing));
  }

 private:
  Communicator inner_;
  int left_;
};

void die_after(int exchanges) {
  Communicator const world = start();
  metric_of(scenes()).compute(
      world.rank() == 1 ? Communicator(std::make_shared<Doomed>(world, exchanges)) : world);
}

TEST(Scenario, KilledBeforeCompute) { die_after(0); }

TEST(Scenario, KilledDuringCompute) { die_after(5); }

TEST(Scenario, RealMpiWorld) {
  Communicator const world = start();
  Training().finish();
  expect_right(world);
  EXPECT_EQ(world.rank(), std::atoi(std::getenv("RANK")));
  EXPECT_EQ(std::getenv("PMI_RANK"), nullptr);
}

}  // namespace
}  // namespace metrikos::testing
