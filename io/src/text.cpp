#include "io/src/text.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "comm/src/waiting.hpp"

namespace metrikos {
namespace {

[[noreturn]] void fail(std::string const& name) {
  throw InputError(fmt::format("{}: cannot read it: {}", name, std::strerror(errno)));
}

bool is_plain_file(std::string const& path) {
  // These name something else in each process, even where they lead to a file.
  for (char const* own : {"/dev/stdin", "/dev/fd/", "/proc/self/"}) {
    if (path.starts_with(own)) return false;
  }
  struct stat status{};
  return path != "-" && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

Text::Text(std::string const& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_.is_open()) fail(name_);
  if (is_plain_file(path)) {
    size_ = lseek(file_.number(), 0, SEEK_END);
    return;
  }
  constexpr Index piece = 1 << 20;
  fcntl(file_.number(), F_SETPIPE_SZ, int{piece});
  for (ssize_t got = 1; got != 0; size_ += std::max<ssize_t>(got, 0)) {
    held_.resize(size_ + piece);
    got = ::read(file_.number(), held_.data() + size_, piece);
    if (got < 0 && errno != EINTR) fail(name_);
    if (check_interruption != nullptr) check_interruption();
  }
  file_ = Descriptor();
}

Text::Text(std::string name, std::string_view content)
    : name_(std::move(name)), held_(Executor::host(), content), size_(std::ssize(content)) {}

void Text::read(Index offset, Index count, char* out) const {
  if (!file_.is_open()) {
    std::copy_n(held_.data() + offset, count, out);
    return;
  }
  for (Index done = 0; done < count;) {
    ssize_t const got = pread(file_.number(), out + done, count - done, offset + done);
    if (got == 0) throw InputError(name_ + ": it became shorter while it was being read");
    if (got < 0 && errno != EINTR) fail(name_);
    done += std::max<ssize_t>(got, 0);
  }
}

std::string Text::read(Index begin, Index end) const {
  std::string bytes(std::max<Index>(0, std::min(end, size_) - begin), '\0');
  read(begin, std::ssize(bytes), bytes.data());
  return bytes;
}

std::string Text::place(Index offset) const {
  constexpr Index piece = 1 << 18;
  Index line = 1;
  for (Index begin = 0; begin < offset; begin += piece) {
    line += std::ranges::count(read(begin, std::min(begin + piece, offset)), '\n');
  }
  return fmt::format("line {}, byte {}", line, offset);
}

std::array<Index, 3> Text::identity() const {
  struct stat status{};
  if (fstat(file_.number(), &status) != 0) fail(name_);
  return {Index(status.st_ino), status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::uint64_t Text::content_hash() const {
  constexpr Index piece = 1 << 20;
  std::uint64_t hash = 0;
  for (Index begin = 0; begin < size_; begin += piece)
    hash = hash_with(hash, std::hash<std::string>()(read(begin, begin + piece)));
  return hash;
}

namespace {

/// The ranks share out one file. If each had a shard of its own, they would drop most of each.
void check_same_file(Text const& text, Communicator const& comm) {
  auto const refuse = [&](std::string const& difference) {
    throw InputError(
        fmt::format("{}: {}. All ranks must be given the same files", text.name(), difference));
  };
  auto const sizes = all_gather(comm, std::array{text.size()});
  auto const identities = all_gather(comm, std::array{text.identity()});
  bool are_copies = false;
  for (int rank = 1; rank < comm.size(); ++rank) {
    if (sizes[rank] != sizes[0])
      refuse(
          fmt::format("it has {} bytes on rank 0 and {} on rank {}", sizes[0], sizes[rank], rank));
    are_copies |= identities[rank] != identities[0];
  }
  if (!are_copies) return;
  std::uint64_t own = 0;
  together(comm, [&] { own = text.content_hash(); });
  auto const hashes = all_gather(comm, std::array{own});
  for (int rank = 1; rank < comm.size(); ++rank) {
    if (hashes[rank] != hashes[0])
      refuse(fmt::format("its content differs between rank 0 and rank {}", rank));
  }
}

}  // namespace

SharedText open_on_ranks(std::string const& path, Communicator const& comm) {
  SharedText shared;
  shared.on_all_ranks = all_gather(comm, std::array{char(is_plain_file(path))})[0] != 0;
  together(comm, [&] {
    if (shared.on_all_ranks || comm.rank() == 0) shared.text.emplace(path);
  });
  if (shared.on_all_ranks && comm.size() > 1) check_same_file(shared.text.value(), comm);
  return shared;
}

}  // namespace metrikos
