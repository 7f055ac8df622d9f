#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <mpi.h>
#include <unistd.h>

#include <metrikos/transport.hpp>

namespace metrikos {

/// Held for each call to MPI. Threads may reduce over different groups at once, and need no more
/// than MPI_THREAD_SERIALIZED.
extern std::mutex mpi_mutex;

/// Any thread may ask, without the mutex.
bool mpi_is_running();

/// Point-to-point messages over a private MPI communicator, on behalf of any number of groups, each
/// with a channel of its own. No call blocks, since MPI cannot cancel a collective.
class Mailbox {
 public:
  /// Duplicates `comm`, which waits for all of its ranks.
  Mailbox(MPI_Comm comm, Deadline deadline);
  Mailbox(Mailbox const&) = delete;
  Mailbox& operator=(Mailbox const&) = delete;
  ~Mailbox();

  int rank() const { return rank_; }
  int size() const { return int(next_tags_.size()); }

  /// One exchange of a group: the channel, and how many exchanges it has finished.
  struct Turn {
    std::uint64_t channel;
    std::uint64_t number;
  };

  /// As Transport::exchange, among `members`.
  Parcels exchange(Turn turn, std::vector<int> const& members, Parcels outgoing,
                   Deadline& deadline);
  /// Fails the exchanges from `turn` on. Slower ranks still finish the earlier ones.
  void abandon(Turn turn, std::vector<int> const& members, std::string const& reason);

  /// Tells all ranks that this one will exchange no more.
  void say_farewell();
  /// The ranks that have not said so yet.
  std::vector<int> still_present();
  /// Whether any exchange has been given up, here or on another rank.
  bool has_failed() const { return !abandoned_.empty(); }

 private:
  enum class Kind : std::int32_t { parcel, abandon, farewell };
  /// It announces every message. A small parcel follows it directly, and a large one under `tag`.
  struct Envelope {
    Turn turn;
    std::uint64_t size;
    Kind kind;
    std::int32_t tag;
  };
  struct Letter {
    Envelope envelope;
    std::vector<std::byte> bytes;  // the envelope, and what follows it
  };
  struct Flight {
    MPI_Request request = MPI_REQUEST_NULL;
    int peer = 0;
    std::vector<std::byte> bytes;
  };
  struct Failure {
    std::uint64_t turn;
    int rank;
    std::string reason;
  };
  struct Transfer;

  void post(int peer, Envelope envelope, std::span<std::byte const> content);
  void poll();
  bool is_drained();
  void file(int peer, std::vector<std::byte> bytes);
  Failure const* failure_of(Turn turn) const;
  void send_parcels(Transfer& transfer);
  std::vector<int> missing_envelopes(Transfer const& transfer, Deadline const& deadline);
  void receive_parcels(Transfer& transfer);
  std::vector<int> unfinished(Transfer& transfer);
  template <class Absent>
  void wait(Transfer const& transfer, Deadline& deadline, Absent const& absent);

  MPI_Comm comm_;
  pid_t process_ = getpid();
  int rank_ = 0;
  int last_tag_ = 0;
  std::vector<std::int32_t> next_tags_;
  std::list<Flight> sending_;
  std::optional<Flight> arriving_;
  std::map<std::pair<std::uint64_t, int>, std::deque<Letter>> letters_;  // by channel and sender
  std::map<std::uint64_t, Failure> abandoned_;  // the earliest of each channel
  std::set<int> departed_;
};

}  // namespace metrikos
