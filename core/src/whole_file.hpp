#pragma once

#include <span>
#include <string>

#include "core/src/descriptor.hpp"

namespace metrikos {

/// Writes beside `path`, which changes only at `commit`. Failures are InputErrors that name it.
/// As with a write in place, a symbolic link is followed, and the file keeps its permissions.
class WholeFile {
 public:
  explicit WholeFile(std::string path);
  WholeFile(WholeFile const&) = delete;
  WholeFile& operator=(WholeFile const&) = delete;
  ~WholeFile();

  void write(std::span<std::byte const> bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string destination_;
  std::string draft_;
  Descriptor file_;
};

}  // namespace metrikos
