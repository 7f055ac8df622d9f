#include <algorithm>
#include <map>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <metrikos/error.hpp>
#include <metrikos/init.hpp>

#include "comm/src/collectives.hpp"
#include "comm/src/waiting.hpp"
#include "comm/src/world.hpp"
#include "python/src/errors.hpp"
#include "python/src/gil.hpp"

namespace metrikos::python {
namespace {

using namespace nb::literals;

template <class Work>
auto in_python(Work const& work) {
  nb::gil_scoped_acquire const held;
  try {
    return work();
  } catch (nb::python_error const& error) {
    throw PythonFailure(error);
  }
}

/// A parcel for all ranks is copied once.
nb::list to_list(Parcels const& parcels) {
  nb::list list;
  nb::bytes bytes;
  for (int rank = 0; rank < parcels.size(); ++rank) {
    auto const parcel = parcels[rank];
    if (rank == 0 || parcel.data() != parcels[rank - 1].data() || parcel.size() != bytes.size()) {
      bytes = nb::bytes(parcel.data(), parcel.size());
    }
    list.append(bytes);
  }
  return list;
}

Parcels to_parcels(nb::handle answer) {
  std::vector<nb::object> views;
  std::vector<std::size_t> sizes;
  for (nb::handle const parcel : answer) {
    views.push_back(nb::steal(PyMemoryView_GetContiguous(parcel.ptr(), PyBUF_READ, 'C')));
    if (!views.back().is_valid()) throw nb::python_error();
    sizes.push_back(PyMemoryView_GET_BUFFER(views.back().ptr())->len);
  }
  Parcels parcels(std::move(sizes));
  for (int rank = 0; rank < parcels.size(); ++rank) {
    auto const* bytes = static_cast<std::byte*>(PyMemoryView_GET_BUFFER(views[rank].ptr())->buf);
    std::copy_n(bytes, parcels[rank].size(), parcels[rank].begin());
  }
  return parcels;
}

/// `compute(transport)` makes a new Communicator each time, so failures are remembered by object.
/// The objects are never released, or a new one might get the address of one. The GIL guards it.
std::map<PyObject const*, std::string> failed_transports;

/// An object with the members of `metrikos.Transport`. Only Python's objects own one, so it is
/// destroyed with the GIL held.
class PythonTransport final : public Transport {
 public:
  explicit PythonTransport(nb::handle object) : object_(nb::borrow(object)) {
    bool const whole = nb::try_cast(nb::getattr(object, "rank", nb::none()), rank_) &&
                       nb::try_cast(nb::getattr(object, "size", nb::none()), size_) &&
                       nb::hasattr(object, "exchange");
    if (whole && rank_ >= 0 && rank_ < size_) return;
    throw InputError(std::string(nb::inst_name(object).c_str()) +
                     " is not a transport, which has the integers rank and size, with rank from 0 "
                     "to size - 1, and the method exchange");
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Parcels exchange(Parcels outgoing, Deadline& deadline) override {
    return in_python([&] {
      if (auto const found = failed_transports.find(object_.ptr());
          found != failed_transports.end()) {
        throw CommunicationError(
            deadline.activity() +
            " is refused, because the ranks of this transport may be out of "
            "step. To start afresh, make a new one. The earlier failure was: " +
            found->second);
      }
      nb::list const parcels = to_list(outgoing);
      std::move(outgoing).release();
      return to_parcels(object_.attr("exchange")(parcels, Deadline(deadline)));
    });
  }

  void abandon(std::string const& reason) noexcept override {
    try {
      in_python([&] {
        if (!failed_transports.try_emplace(object_.ptr(), reason).second) return;
        object_.inc_ref();
        if (nb::hasattr(object_, "abandon")) object_.attr("abandon")(to_text(reason));
      });
    } catch (std::exception const&) {  // NOLINT(bugprone-empty-catch): the others will time out
    }
  }

  std::shared_ptr<Transport> subgroup(std::vector<int> const& members) override {
    return in_python([&] {
      if (nb::hasattr(object_, "subgroup")) {
        return std::make_shared<PythonTransport>(object_.attr("subgroup")(members));
      }
      throw InputError(
          "this transport cannot make subgroups. Make the group with torch.distributed.new_group "
          "or mpi4py's Split, or give your transport the method subgroup");
    });
  }

 private:
  nb::object object_;
  int rank_ = 0;
  int size_ = 0;
};

nb::list gather_bytes(Communicator const& comm, nb::bytes const& own) {
  std::string_view const bytes(own.c_str(), own.size());
  nb::list all;
  for (std::string const& one : without_gil([&] { return all_gather_text(comm, bytes); })) {
    all.append(nb::bytes(one.data(), one.size()));
  }
  return all;
}

void bind_deadline(nb::module_& module) {
  nb::class_<Deadline>(module, "Deadline", "The time limit of one wait for other ranks.")
      .def(
          "__init__",
          [](Deadline* self, std::optional<double> timeout, std::string const& activity,
             std::string const& advice) {
            new (self) Deadline(timeout ? checked_timeout(Seconds(*timeout)) : default_timeout(),
                                activity, advice);
          },
          "timeout"_a.none(), "activity"_a, "advice"_a)
      .def_prop_ro("activity", &Deadline::activity, "What waits, such as \"compute()\".")
      .def_prop_ro("remaining", [](Deadline const& self) { return self.remaining().count(); })
      .def(
          "check",
          [](Deadline& self, std::vector<int> absent) {
            std::ranges::sort(absent);
            self.check(absent);
          },
          "absent"_a = nb::tuple(), "Raises TimeoutError at the limit, naming the absent ranks.")
      .def("pause", &Deadline::pause, nb::call_guard<WithoutGil>(),
           "Sleeps between two polls, for longer as the wait goes on.");
}

void bind_communicator(nb::module_& module) {
  nb::class_<Communicator>(module, "Communicator", "The ranks that a result covers.")
      .def(
          "__init__",
          [](Communicator* self, nb::handle transport) {
            new (self) Communicator(std::make_shared<PythonTransport>(transport));
          },
          "transport"_a)
      .def_static("none", Communicator::none, "This rank alone.")
      .def_static("world", Communicator::world, nb::call_guard<WithoutGil>(),
                  "The world that init made.")
      .def_prop_ro("rank", &Communicator::rank)
      .def_prop_ro("size", &Communicator::size)
      .def_prop_ro("bytes_sent", &Communicator::bytes_sent)
      .def("subgroup", &Communicator::subgroup, "members"_a,
           "The group of these ranks. Only they call it, and it does not wait.")
      .def("split", &Communicator::split, "color"_a, "key"_a = 0, nb::call_guard<WithoutGil>(),
           "The ranks that give the same color, ordered by key. All ranks call it.")
      .def(
          "with_timeout",
          [](Communicator const& self, double seconds) {
            return self.with_timeout(Seconds(seconds));
          },
          "seconds"_a, "The same group, with another limit on each wait.")
      .def("__deepcopy__", [](nb::handle self, nb::handle /*memo*/) { return nb::borrow(self); })
      .def("__reduce__", [](Communicator const& self) {
        if (self.size() > 1) {
          throw nb::type_error(
              "a communicator of several ranks cannot be pickled. Pass it to compute(), and not to "
              "the metric, or keep the metric's to_bytes()");
        }
        return nb::make_tuple(nb::module_::import_("metrikos._ranks").attr("alone"), nb::tuple());
      });
}

}  // namespace

void bind_communicators(nb::module_& module) {
  bind_deadline(module);
  bind_communicator(module);
  module.def("all_gather", gather_bytes);
  module.def("chosen_default", chosen_default);
  module.def("sole_process", sole_process);
  module.def("refuse_to_guess", refuse_to_guess);
  module.def(
      "init",
      [](std::optional<std::string> const& init_method, std::optional<int> rank,
         std::optional<int> world_size, std::optional<double> timeout, std::optional<int> threads) {
        WithoutGil const released;
        init({init_method, rank, world_size, std::optional<Seconds>(timeout), threads});
      },
      "init_method"_a = nb::none(), nb::kw_only(), "rank"_a = nb::none(),
      "world_size"_a = nb::none(), "timeout"_a = nb::none(), "threads"_a = nb::none(),
      "Meets the other ranks over MPI, and makes them the default. Every rank calls it, once.");
}

}  // namespace metrikos::python
