#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nanobind/ndarray.h>

#include <metrikos/array.hpp>
#include <metrikos/grid.hpp>

#include "python/src/bindings.hpp"

namespace metrikos::python {

/// What messages call an input, such as preds or truths[3]["boxes"].
struct InputName {
  char const* whole;
  std::int64_t item = -1;
  char const* key = nullptr;

  std::string text() const;
};

/// The arrays that one call borrows from Python. It is made and destroyed with the GIL held.
class Borrowed {
 public:
  /// Without a copy, where the object is an array that the kernels can reach. None is not given.
  Array array(nb::handle object, InputName const& name);
  /// None unless that needs no conversion, which an object with a mask or named axes does.
  std::optional<Array> plain_array(nb::handle object);
  Array integer(std::int64_t value);
  void keep(nb::handle object) { objects_.push_back(nb::borrow(object)); }

  bool on_gpu() const { return stream_.has_value(); }

  /// Runs `work` on the caller's stream. The arrays then stay alive until its kernels have ended.
  void lend(std::function<void(Executor)> const& work) &&;

 private:
  void const* keep_word(std::int64_t word);
  std::optional<Array> through_exchange_api(nb::handle object);
  std::optional<Array> through_dlpack(nb::handle object);
  Array after_conversion(nb::handle object, InputName const& name);
  std::optional<Array> described_by(nb::dlpack::dltensor const& tensor);

  std::vector<nb::object> objects_;
  std::vector<nb::ndarray<nb::ro>> exports_;
  std::vector<std::unique_ptr<std::int64_t>> words_;  // that numbers of Python are copied to
  std::optional<void*> stream_;
  Array::Extents shape_;
  Array::Extents strides_;
};

/// Lets go of the inputs whose kernels have ended.
void release_finished_inputs();

/// A NumPy array over the data, which it keeps alive. Strides count elements.
nb::object to_numpy(std::shared_ptr<double const> data, std::span<std::int64_t const> shape,
                    std::int64_t const* strides = nullptr);

/// None for an empty grid.
template <std::size_t Rank>
nb::object to_numpy(Grid<Rank> const& grid) {
  return grid.empty() ? nb::none() : to_numpy(grid.data, grid.shape, grid.strides.data());
}

}  // namespace metrikos::python
