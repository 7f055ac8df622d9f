#pragma once

#include <array>
#include <optional>
#include <string>

#include <metrikos/communicator.hpp>

#include "core/src/descriptor.hpp"
#include "core/src/vector.hpp"

namespace metrikos {

/// The bytes of an input, which any thread can read at any offset. A file is read piece by piece,
/// since mapping it is no faster and counts as memory. A pipe is held whole.
class Text {
 public:
  /// "-" is standard input.
  explicit Text(std::string const& path);
  Text(std::string name, std::string_view content);

  std::string const& name() const { return name_; }
  Index size() const { return size_; }
  void read(Index offset, Index count, char* out) const;
  std::string read(Index begin, Index end) const;

  /// Equal for one file, on whatever node. A copy has another.
  std::array<Index, 3> identity() const;
  std::uint64_t content_hash() const;

  /// Such as "line 3, byte 120".
  std::string place(Index offset) const;

 private:
  std::string name_;
  Descriptor file_;
  Vector<char> held_;
  Index size_ = 0;
};

/// An input that all ranks open, unless it is a pipe, which rank 0 alone can read.
struct SharedText {
  std::optional<Text> text;
  bool on_all_ranks = false;
};

SharedText open_on_ranks(std::string const& path, Communicator const& comm);

}  // namespace metrikos
