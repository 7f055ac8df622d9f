#include "core/src/block_file.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <metrikos/error.hpp>

namespace metrikos {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t magic = 0x534f4b495254454d;  // "METRIKOS"
// Format 2 fills bits that are 0 in format 1, so one reader serves both.
constexpr std::uint64_t format_version = 2;

// Each step is a bijection, so a change to any one word changes the result.
std::uint64_t checksum_with(std::uint64_t checksum, std::span<std::uint64_t const> words) {
  for (std::uint64_t const word : words) checksum = hash_with(checksum, word);
  return checksum;
}

}  // namespace

void refuse_damaged(std::string const& path, std::string_view sign) {
  throw InputError(fmt::format("{}: the checkpoint is damaged: {}", path, sign));
}

BlockWriter::BlockWriter(std::string path, std::string* image) : image_(image) {
  if (image_ == nullptr) file_.emplace(std::move(path));
  put(std::array{magic, format_version});
}

void BlockWriter::put(std::span<std::uint64_t const> words) {
  checksum_ = checksum_with(checksum_, words);
  if (file_) return file_->write(std::as_bytes(words));
  image_->append(reinterpret_cast<char const*>(words.data()), words.size_bytes());
}

void BlockWriter::write(std::span<std::uint64_t const> block) {
  put(std::array{std::uint64_t{block.size()}});
  put(block);
  put(std::array{checksum_});
}

void BlockWriter::commit() {
  if (file_) file_->commit();
}

std::uint64_t BlockReader::open_file() {
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) {
    throw InputError(fmt::format("{}: cannot read it: {}", path_, std::strerror(errno)));
  }
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

BlockReader::BlockReader(std::string path, std::optional<std::string_view> image)
    : path_(std::move(path)), image_(image) {
  bytes_left_ = image_ ? image_->size() : open_file();
  if (bytes_left_ < sizeof magic || get(1)[0] != magic) {
    throw InputError(fmt::format("{}: it is not a checkpoint of Metrikos", path_));
  }
  if (std::uint64_t const version = get(1)[0]; version < 1 || version > format_version) {
    throw InputError(fmt::format(
        "{}: the checkpoint has format version {}, and this Metrikos reads versions 1 to {}", path_,
        version, format_version));
  }
}

Block BlockReader::get(std::uint64_t count) {
  if (count > bytes_left_ / sizeof(std::uint64_t)) refuse_damaged(path_, "it ends too soon");
  Block words(count);
  auto bytes = std::as_writable_bytes(std::span(words));
  if (image_)
    image_->remove_prefix(image_->copy(reinterpret_cast<char*>(bytes.data()), bytes.size()));
  while (!image_ && !bytes.empty()) {
    ssize_t const got = ::read(file_.number(), bytes.data(), bytes.size());
    if (got == 0) refuse_damaged(path_, "it ends too soon");
    if (got < 0 && errno != EINTR) refuse_damaged(path_, std::strerror(errno));
    bytes = bytes.subspan(greater<ssize_t>(got, 0));
  }
  bytes_left_ -= count * sizeof(std::uint64_t);
  checksum_ = checksum_with(checksum_, words);
  return words;
}

Block BlockReader::read() {
  Block block = get(get(1)[0]);
  std::uint64_t const expected = checksum_;
  if (get(1)[0] != expected) refuse_damaged(path_, "a checksum is wrong");
  return block;
}

void BlockReader::expect_end() const {
  if (bytes_left_ != 0) refuse_damaged(path_, "it has bytes after its end");
}

}  // namespace metrikos
