// The heat equation in an insulated unit square, by finite volumes, with error norms in situ.
//
//   mpiexec -n 4 heat 0 40      steps 0 to 40, and then writes heat-40.field and heat-40.metrikos
//   mpiexec -n 2 heat 40 80     goes on from those, on any number of ranks
//
// The norms that it prints have the same bits however the run is split.

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

#include <Kokkos_Core.hpp>
#include <mpi.h>

#include <metrikos/metrikos.hpp>
#include <metrikos/mpi.hpp>

constexpr int rows = 50;
constexpr int columns = 64;
constexpr int report_every = 10;
constexpr double pi = Kokkos::numbers::pi;
constexpr double dx = 1.0 / columns;
constexpr double dt = 2e-5;

using Field = Kokkos::View<double**, Kokkos::LayoutRight>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

// The rows are thinner towards the walls, so the norms must weigh cells by their area.
KOKKOS_INLINE_FUNCTION double face(int row) {
  double const even = double(row) / rows;
  return even - Kokkos::sin(2 * pi * even) / (4 * pi);
}
KOKKOS_INLINE_FUNCTION double height(int row) { return face(row + 1) - face(row); }
KOKKOS_INLINE_FUNCTION double centre(int row) { return (face(row) + face(row + 1)) / 2; }

/// The rows of one rank. Its fields have a halo of one cell all round.
struct Slab {
  int rank = 0;
  int ranks = 1;
  int first = 0;
  int count = 0;

  Slab() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > rows) throw std::runtime_error("there are more ranks than rows");
    first = rows * rank / ranks;
    count = rows * (rank + 1) / ranks - first;
  }

  Field field(std::string const& label) const { return Field(label, count + 2, columns + 2); }
  Cells cells() const { return {{1, 1}, {count + 1, columns + 1}}; }
  auto interior(Field const& field) const {
    return Kokkos::subview(field, std::pair(1, count + 1), std::pair(1, columns + 1));
  }
};

void set_exact(Slab const& slab, double time, Field const& u) {
  double const decay = std::exp(-2 * pi * pi * time);
  Kokkos::parallel_for(
      "exact", slab.cells(), KOKKOS_LAMBDA(int i, int j) {
        u(i, j) =
            decay * Kokkos::cos(pi * centre(slab.first + i - 1)) * Kokkos::cos(pi * (j - 0.5) * dx);
      });
}

/// A halo cell holds the neighbour's value, or at a wall the inner cell's, so that no heat leaves.
void fill_halos(Slab const& slab, Field const& u) {
  Kokkos::parallel_for(
      "walls", Kokkos::RangePolicy(1, slab.count + 1), KOKKOS_LAMBDA(int i) {
        u(i, 0) = u(i, 1);
        u(i, columns + 1) = u(i, columns);
      });
  int const below = slab.rank > 0 ? slab.rank - 1 : MPI_PROC_NULL;
  int const above = slab.rank + 1 < slab.ranks ? slab.rank + 1 : MPI_PROC_NULL;
  Kokkos::View<double*, Kokkos::HostSpace> const line("line", columns + 2);
  auto const shift = [&](int sent, int to, int halo, int from, int inner) {
    Kokkos::deep_copy(line, Kokkos::subview(u, sent, Kokkos::ALL));
    MPI_Sendrecv_replace(line.data(), columns + 2, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    if (from == MPI_PROC_NULL) Kokkos::deep_copy(line, Kokkos::subview(u, inner, Kokkos::ALL));
    Kokkos::deep_copy(Kokkos::subview(u, halo, Kokkos::ALL), line);
  };
  shift(slab.count, above, 0, below, 1);
  shift(1, below, slab.count + 1, above, slab.count);
}

void advance(Slab const& slab, Field const& u, Field const& next) {
  Kokkos::parallel_for(
      "advance", slab.cells(), KOKKOS_LAMBDA(int i, int j) {
        int const row = slab.first + i - 1;
        double const up = (u(i + 1, j) - u(i, j)) / (centre(row + 1) - centre(row));
        double const down = (u(i, j) - u(i - 1, j)) / (centre(row) - centre(row - 1));
        double const across = (u(i, j + 1) - 2 * u(i, j) + u(i, j - 1)) / (dx * dx);
        next(i, j) = u(i, j) + dt * ((up - down) / height(row) + across);
      });
}

/// Each row's area of a cell, times the step, so that the norms are integrals over space and time.
Kokkos::View<double*> weights_of(Slab const& slab) {
  Kokkos::View<double*> const weights("weights", slab.count);
  Kokkos::parallel_for(
      "weights", slab.count,
      KOKKOS_LAMBDA(int i) { weights(i) = height(slab.first + i) * dx * dt; });
  return weights;
}

enum class Access { read, write };

/// The file holds the rows of all ranks in order.
void transfer(Slab const& slab, Field const& u, std::string const& path, Access access) {
  auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
  MPI_Offset const offset = MPI_Offset(slab.first) * (columns + 2) * MPI_Offset(sizeof(double));
  int const size = slab.count * (columns + 2);
  int const mode = access == Access::read ? MPI_MODE_RDONLY : MPI_MODE_WRONLY | MPI_MODE_CREATE;
  MPI_File file = MPI_FILE_NULL;
  if (MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, MPI_INFO_NULL, &file) != MPI_SUCCESS) {
    throw std::runtime_error("cannot open " + path);
  }
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  if (access == Access::read) {
    MPI_File_read_at(file, offset, &host(1, 0), size, MPI_DOUBLE, MPI_STATUS_IGNORE);
    Kokkos::deep_copy(u, host);
  } else {
    MPI_File_write_at(file, offset, &host(1, 0), size, MPI_DOUBLE, MPI_STATUS_IGNORE);
  }
  MPI_File_close(&file);
}

void run(int first_step, int last_step) {
  Slab const slab;
  Field u = slab.field("u");
  Field next = slab.field("next");
  Field const exact = slab.field("exact");
  Kokkos::View<double*> const weights = weights_of(slab);

  metrikos::Collection errors({"l2", "rel_l2", "linf"});
  errors.set_communicator(metrikos::from_mpi(MPI_COMM_WORLD));

  std::string const earlier = "heat-" + std::to_string(first_step);
  if (first_step == 0) {
    set_exact(slab, 0, u);
  } else {
    transfer(slab, u, earlier + ".field", Access::read);
    errors.load(earlier + ".metrikos");  // on any backend and any number of ranks
  }

  for (int step = first_step + 1; step <= last_step; ++step) {
    fill_halos(slab, u);
    advance(slab, u, next);
    std::swap(u, next);
    set_exact(slab, step * dt, exact);

    errors.update(Kokkos::DefaultExecutionSpace(),
                  {.preds = slab.interior(u), .target = slab.interior(exact), .weights = weights});
    if (step % report_every != 0) continue;
    metrikos::Results const norms = errors.compute();  // of all steps so far

    if (slab.rank == 0) {
      std::printf("step %d: l2 %.17g rel_l2 %.17g linf %.17g\n", step, norms["l2"], norms["rel_l2"],
                  norms["linf"]);
    }
  }

  std::string const latest = "heat-" + std::to_string(last_step);
  transfer(slab, u, latest + ".field", Access::write);
  errors.save(latest + ".metrikos");  // every rank calls it
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // kernels run on threads
  try {
    Kokkos::ScopeGuard const kokkos(argc, argv);
    if (argc != 3) throw std::runtime_error("usage: heat FIRST_STEP LAST_STEP");
    run(std::stoi(argv[1]), std::stoi(argv[2]));
  } catch (std::exception const& error) {
    std::fprintf(stderr, "heat: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
