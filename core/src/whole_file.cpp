#include "core/src/whole_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <metrikos/error.hpp>

namespace metrikos {
namespace {

/// Where the links lead, though no file may be there yet.
std::string without_links(std::filesystem::path path) {
  constexpr int most_links = 40;  // as in Linux, whose error for more is then reported
  for (int i = 0; i < most_links; ++i) {
    std::error_code not_a_link;
    auto const next = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Only root can keep the owner. If the group changes too, the new one gets no access.
void copy_access(int file, struct stat const& old) {
  bool const same_group =
      fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, uid_t(-1), old.st_gid) == 0;
  fchmod(file, old.st_mode & (S_IRWXU | (same_group ? S_IRWXG : 0) | S_IRWXO));
}

}  // namespace

WholeFile::WholeFile(std::string path)
    : path_(std::move(path)),
      destination_(without_links(path_)),
      draft_(fmt::format("{}.{:08x}.part", destination_, std::random_device()())) {
  struct stat old{};
  bool const replaces = stat(path_.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) fail();
  if (replaces && !S_ISREG(old.st_mode)) {
    throw InputError(fmt::format("{}: cannot write it: it is not a plain file", path_));
  }
  file_ = Descriptor(
      open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666));
  if (!file_.is_open()) fail();
  if (replaces) copy_access(file_.number(), old);
}

WholeFile::~WholeFile() {
  if (file_.is_open()) unlink(draft_.c_str());
}

void WholeFile::fail() const {
  throw InputError(fmt::format("{}: cannot write it: {}", path_, std::strerror(errno)));
}

void WholeFile::write(std::span<std::byte const> bytes) {
  while (!bytes.empty()) {
    ssize_t const written = ::write(file_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
}

void WholeFile::commit() {
  if (fsync(file_.number()) != 0 || rename(draft_.c_str(), destination_.c_str()) != 0) fail();
  file_ = Descriptor();
  // The new name outlasts a power cut once its folder is synced. Not every file system can.
  auto const folder = std::filesystem::absolute(destination_).parent_path();
  if (Descriptor const opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC)); opened.is_open()) {
    fsync(opened.number());
  }
}

}  // namespace metrikos
