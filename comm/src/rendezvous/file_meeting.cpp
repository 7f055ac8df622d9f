// The ranks append their texts to one file. Each holds a lock on a byte of its own for as long as
// it lives, so that a rank taken twice is seen at once, and what a dead run left is known to be
// stale.

#include <array>
#include <cerrno>
#include <cstring>
#include <map>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <metrikos/error.hpp>

#include "comm/src/rendezvous/meeting.hpp"

namespace metrikos {
namespace {

constexpr off_t turn_byte = 0;  // locked while reading or writing
constexpr off_t first_rank_byte = 1;
constexpr off_t to_the_end = 0;
constexpr std::size_t longest_entry = std::size_t{1} << 20;

enum Field : std::uint8_t { round_field, rank_field, size_field, text_field, field_count };

class FileMeeting final : public Meeting {
 public:
  // The suffix keeps clear of a file of the user's, and of torch's store under the same URL.
  FileMeeting(Launch const& launch, Deadline& deadline)
      : path_(launch.path + ".metrikos"),
        rank_(launch.rank.value()),
        world_size_(launch.world_size.value()) {
    while (!join(deadline)) {
      deadline.check({});
      deadline.pause();
    }
  }

  ~FileMeeting() override {
    // The last to leave removes the file. If it stays, it does no harm.
    if (try_for_turn() && !held(first_rank_byte, to_the_end)) unlink(path_.c_str());
    lock(first_rank_byte + rank_, F_UNLCK);
  }

 private:
  void announce(Message const& failure) override {
    if (try_for_turn()) append(failure[0], failure[1]);
    lock(turn_byte, F_UNLCK);
  }

  std::vector<std::string> collect(std::string const& text, Deadline& deadline) override {
    throw_if_failure(failure_);
    int const round = round_++;
    take_turn(deadline);
    append(std::to_string(round), text);
    for (;; take_turn(deadline)) {
      read_entries();
      absent_ = absent_in(round);
      lock(turn_byte, F_UNLCK);
      throw_if_failure(failure_);
      if (absent_.empty()) break;
      deadline.check(absent_);
      deadline.pause();
    }
    std::vector<std::string> texts;
    for (auto& [rank, own] : texts_[round]) texts.push_back(std::move(own));
    return texts;
  }

  [[noreturn]] void fail(char const* action) const {
    throw InputError(fmt::format(
        "cannot {} the rendezvous file {}: {}. It must be in a folder that every rank can write "
        "to, on a file system with locks",
        action, path_, std::strerror(errno)));
  }

  static flock range(off_t start, off_t length, short type) {
    flock bytes{};
    bytes.l_type = type;
    bytes.l_start = start;
    bytes.l_len = length;
    return bytes;
  }

  bool lock(off_t byte, short type) const {
    flock bytes = range(byte, 1, type);
    return fcntl(file_.number(), F_OFD_SETLK, &bytes) == 0;
  }

  /// Whether another process holds any of these bytes.
  bool held(off_t start, off_t length) const {
    flock bytes = range(start, length, F_WRLCK);
    return fcntl(file_.number(), F_OFD_GETLK, &bytes) == 0 && bytes.l_type != F_UNLCK;
  }

  bool try_for_turn() const {
    for (int tries = 0; tries < 100 && !lock(turn_byte, F_WRLCK); ++tries) usleep(1000);
    return lock(turn_byte, F_WRLCK);
  }

  void take_turn(Deadline& deadline) const {
    for (; !lock(turn_byte, F_WRLCK); deadline.pause()) {
      if (errno != EAGAIN && errno != EACCES) fail("lock");
      deadline.check(absent_);
    }
  }

  /// False while the file belongs to a job whose ranks have all met.
  bool join(Deadline& deadline) {
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file_.is_open()) fail("open");
    take_turn(deadline);
    struct stat status{};
    if (fstat(file_.number(), &status) != 0 || status.st_nlink == 0) return false;
    if (!held(first_rank_byte, to_the_end) && ftruncate(file_.number(), 0) != 0) fail("empty");

    read_position_ = 0;
    texts_.clear();
    failure_.clear();
    read_entries();
    bool const in_use = texts_.contains(1);
    if (!in_use && failure_.empty() && !lock(first_rank_byte + rank_, F_WRLCK)) {
      failure_ = {"refused", rank_taken_twice(rank_)};
    }
    lock(turn_byte, F_UNLCK);
    return !in_use;
  }

  void append(std::string const& round, std::string const& text) const {
    std::string const entry =
        encode({round, std::to_string(rank_), std::to_string(world_size_), text});
    off_t const end = lseek(file_.number(), 0, SEEK_END);
    if (pwrite(file_.number(), entry.data(), entry.size(), end) != ssize_t(entry.size())) {
      fail("write");
    }
  }

  void read_entries() {
    std::string unread;
    std::array<char, 4096> piece;
    for (ssize_t size = 0;
         (size = pread(file_.number(), piece.data(), piece.size(), read_position_)) > 0;
         read_position_ += size) {
      unread.append(piece.data(), size);
      while (auto entry = take_message(unread, longest_entry)) {
        if (entry->size() == field_count) note(*entry);
      }
    }
  }

  void note(Message& entry) {
    int const rank = number_in(entry[rank_field]);
    int const size = number_in(entry[size_field]);
    if (!failure_.empty()) return;
    if (number_in(entry[round_field]) < 0) {
      failure_ = {entry[round_field], entry[text_field]};
    } else if (size != world_size_) {
      failure_ = {"refused", world_sizes_differ(rank, size, rank_, world_size_)};
    }
    if (rank >= 0 && rank < world_size_) {
      texts_[number_in(entry[round_field])][rank] = std::move(entry[text_field]);
    }
  }

  std::vector<int> absent_in(int round) {
    std::vector<int> absent;
    for (int rank = 0; rank < world_size_; ++rank) {
      bool const alive = rank == rank_ || held(first_rank_byte + rank, 1);
      bool const heard = texts_[round].contains(rank);
      // While ranks are joining, one that dies frees its place.
      if (!heard || (round == 0 && !alive)) absent.push_back(rank);
      if (!heard && !alive && round > 0 && failure_.empty())
        failure_ = {"failed", fmt::format("rank {} has died", rank)};
    }
    return absent;
  }

  std::string path_;
  int rank_;
  int world_size_;
  Descriptor file_;
  off_t read_position_ = 0;
  int round_ = 0;
  std::map<int, std::map<int, std::string>> texts_;  // by round and rank
  Message failure_;
  std::vector<int> absent_;  // at the last look, since time may run out while another has the turn
};

}  // namespace

std::unique_ptr<Meeting> file_meeting(Launch const& launch, Deadline& deadline) {
  return std::make_unique<FileMeeting>(launch, deadline);
}

}  // namespace metrikos
