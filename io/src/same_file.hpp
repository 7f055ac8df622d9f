#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>

namespace metrikos {

/// Whether one of `others` names the same file as `path`, which need not exist yet.
inline bool is_among(std::string const& path, std::span<std::string const> others) {
  if (path.empty()) return false;
  namespace fs = std::filesystem;
  std::error_code ignored;
  auto const in_full = [&](std::string const& name) {
    return fs::weakly_canonical(fs::absolute(name, ignored), ignored);
  };
  fs::path const own = in_full(path);
  return !own.empty() && std::ranges::any_of(others, [&](std::string const& other) {
    return own == in_full(other) || fs::equivalent(path, other, ignored);
  });
}

}  // namespace metrikos
