#include "python/src/arrays.hpp"

#include <bit>
#include <list>
#include <unordered_map>

#include <metrikos/error.hpp>

#include "core/src/streams.hpp"
#include "python/src/errors.hpp"

namespace metrikos::python {
namespace {

/// The table of DLPack's C exchange API, version 1. It describes a tensor with no call of Python.
struct ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  ExchangeApi const* older;
  void* owning_calls[3];
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);  // may be null
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

ExchangeApi const* find_exchange_api(nb::handle type) {
  constexpr char const* label = "dlpack_exchange_api";
  nb::object const capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), label) == 0) return nullptr;
  auto const* api = static_cast<ExchangeApi const*>(PyCapsule_GetPointer(capsule.ptr(), label));
  while (api != nullptr && api->major_version != 1) api = api->older;
  return api != nullptr && api->describe != nullptr ? api : nullptr;
}

nb::object helper(char const* name) { return nb::module_::import_("metrikos._arrays").attr(name); }

/// How the objects of one type are read fastest.
struct Route {
  ExchangeApi const* api;
  bool is_plain_numpy;
  bool may_be_negated;
};

Route route_of(nb::handle object) {
  static std::unordered_map<PyObject*, Route> routes;
  nb::handle const type = object.type();
  if (auto const known = routes.find(type.ptr()); known != routes.end()) return known->second;
  Route const route{
      nb::cast<bool>(helper("may_be_wrapper")(type)) ? nullptr : find_exchange_api(type),
      nb::cast<bool>(helper("is_plain_numpy")(type)), nb::hasattr(type, "is_neg")};
  return routes[type.inc_ref().ptr()] = route;
}

/// torch keeps the sign of `z.conj().imag` in a flag, which DLPack drops. Asking for it takes a
/// call, which is spared unless the array can be every other number of a complex one.
bool is_negated(nb::handle tensor, Array const& array) {
  if (!is_floating(array.type())) return false;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.extent(axis) > 1 && array.stride(axis) % 2 != 0) return false;
  }
  static nb::handle const method = PyUnicode_InternFromString("is_neg");
  return tensor.attr(method)().is(Py_True);
}

std::optional<DType> element_type(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  if (type.lanes != 1 || !std::has_single_bit(type.bits)) return std::nullopt;
  int const width = std::countr_zero(type.bits) - 3;  // 0 for a byte
  if (width < 0 || width > 3) return std::nullopt;
  auto const code = Code(type.code);
  if (code == Code::Int) return DType(int(DType::int8) + width);
  if (code == Code::UInt) return DType(int(DType::uint8) + width);
  if (code == Code::Bool && width == 0) return DType::boolean;
  if (code == Code::Bfloat && width == 1) return DType::bfloat16;
  if (code != Code::Float || width == 0) return std::nullopt;
  return std::array{DType::float16, DType::float32, DType::float64}[width - 1];
}

std::optional<Memory> memory_of(nb::dlpack::device device) {
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value:
      return Memory::host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      if (gpu_in_use() == device.device_id) return Memory::device;
      [[fallthrough]];
    default:
      return std::nullopt;
  }
}

Array as_bfloat16(Array const& bits) {
  Array::Extents shape;
  Array::Extents strides;
  for (int axis = 0; axis < bits.rank(); ++axis) {
    shape.push_back(bits.extent(axis));
    strides.push_back(bits.stride(axis));
  }
  return {bits.data(), DType::bfloat16, shape, bits.memory(), strides};
}

struct Loan {
  Milestone end;
  Borrowed inputs;
};

// Never destroyed, since Python may have ended by then.
std::list<Loan>& loans() {
  static auto& all = *new std::list<Loan>;
  return all;
}

}  // namespace

std::string InputName::text() const {
  std::string text = whole;
  if (item >= 0) text += '[' + std::to_string(item) + ']';
  if (key != nullptr) text += std::string("[\"") + key + "\"]";
  return text;
}

Array Borrowed::array(nb::handle object, InputName const& name) {
  auto const plain = plain_array(object);
  return plain ? *plain : after_conversion(object, name);
}

std::optional<Array> Borrowed::plain_array(nb::handle object) {
  if (object.is_none()) return Array();
  if (std::int64_t value = 0; PyLong_CheckExact(object.ptr()) && nb::try_cast(object, value)) {
    return integer(value);
  }
  if (PyFloat_CheckExact(object.ptr())) {
    return Array(keep_word(std::bit_cast<std::int64_t>(PyFloat_AS_DOUBLE(object.ptr()))),
                 DType::float64, {});
  }
  return route_of(object).is_plain_numpy ? through_dlpack(object) : through_exchange_api(object);
}

Array Borrowed::integer(std::int64_t value) { return {keep_word(value), DType::int64, {}}; }

void const* Borrowed::keep_word(std::int64_t word) {
  return words_.emplace_back(std::make_unique<std::int64_t>(word)).get();
}

std::optional<Array> Borrowed::through_exchange_api(nb::handle object) {
  Route const route = route_of(object);
  ExchangeApi const* const api = route.api;
  if (api == nullptr) return std::nullopt;
  nb::dlpack::dltensor tensor;
  auto array = api->describe(object.ptr(), &tensor) == 0 ? described_by(tensor) : std::nullopt;
  if (array && route.may_be_negated && is_negated(object, *array)) return std::nullopt;
  if (array && array->memory() == Memory::device) {
    void* stream = nullptr;
    auto const [type, id] = tensor.device;
    if (api->current_stream(type, id, &stream) == 0 && stream_.value_or(stream) == stream) {
      stream_ = stream;
    } else {
      array.reset();
    }
  }
  if (array) {
    keep(object);
  } else {
    PyErr_Clear();
  }
  return array;
}

std::optional<Array> Borrowed::through_dlpack(nb::handle object) {
  nb::ndarray<nb::ro> exported;
  if (!nb::try_cast(object, exported, false)) return std::nullopt;
  auto array = described_by({const_cast<void*>(exported.data()),
                             {exported.device_type(), exported.device_id()},
                             std::int32_t(exported.ndim()),
                             exported.dtype(),
                             const_cast<std::int64_t*>(exported.shape_ptr()),
                             const_cast<std::int64_t*>(exported.stride_ptr())});
  exports_.push_back(std::move(exported));
  return array;
}

Array Borrowed::after_conversion(nb::handle object, InputName const& name) {
  static nb::handle const convert = helper("readable").release();
  std::string reason = "its elements are not real numbers of a known type, or it has no data";
  try {
    auto const gpu = gpu_in_use();
    auto const answer = nb::cast<nb::tuple>(
        convert(object, gpu ? nb::cast(*gpu) : nb::none(),
                stream_ ? nb::cast(reinterpret_cast<std::uintptr_t>(*stream_)) : nb::none()));
    if (!answer[1].is_none()) stream_ = PyLong_AsVoidPtr(nb::object(answer[1]).ptr());
    if (auto const array = through_dlpack(answer[0]))
      return nb::cast<bool>(answer[2]) ? as_bfloat16(*array) : *array;
  } catch (nb::python_error const& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    reason = summary_of(error);
  }
  throw InputError(name.text() + " cannot be read as an array: " + reason);
}

std::optional<Array> Borrowed::described_by(nb::dlpack::dltensor const& tensor) {
  auto const type = element_type(tensor.dtype);
  auto const memory = memory_of(tensor.device);
  if (!type || !memory) return std::nullopt;
  void const* const data = static_cast<char const*>(tensor.data) + tensor.byte_offset;
  shape_.assign(tensor.shape, tensor.shape + tensor.ndim);
  strides_.assign(tensor.strides, tensor.strides + (tensor.strides != nullptr ? tensor.ndim : 0));
  Array array(data, *type, shape_, *memory, strides_);
  bool const aligned = (reinterpret_cast<std::uintptr_t>(data) & (tensor.dtype.bits / 8 - 1)) == 0;
  if (array.size() > 0 && (!aligned || tensor.data == nullptr)) return std::nullopt;
  return array;
}

void Borrowed::lend(std::function<void(Executor)> const& work) && {
  Executor const executor = stream_ ? executor_on(*stream_) : Executor();
  if (executor.on_host()) return work(executor);
  release_finished_inputs();
  std::exception_ptr failure;
  try {
    work(executor);
  } catch (std::exception const&) {
    failure = std::current_exception();  // some kernels may be enqueued all the same
  }
  loans().push_back({Milestone(executor), std::move(*this)});
  if (failure) std::rethrow_exception(failure);
}

void release_finished_inputs() {
  // Freeing an array can run Python, and so another call of this.
  std::list<Loan> finished;
  while (!loans().empty() && loans().front().end.reached()) {
    finished.splice(finished.end(), loans(), loans().begin());
  }
}

nb::object to_numpy(std::shared_ptr<double const> data, std::span<std::int64_t const> shape,
                    std::int64_t const* strides) {
  using Owner = std::shared_ptr<double const>;
  auto* const values = const_cast<double*>(data.get());
  nb::capsule const owner(new Owner(std::move(data)),
                          [](void* own) noexcept { delete static_cast<Owner*>(own); });
  std::vector<std::size_t> const extents(shape.begin(), shape.end());
  return nb::ndarray<nb::numpy, double>(values, extents.size(), extents.data(), owner, strides)
      .cast();
}

}  // namespace metrikos::python
