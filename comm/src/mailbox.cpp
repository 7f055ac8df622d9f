#include "comm/src/mailbox.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/waiting.hpp"

namespace metrikos {
namespace {

constexpr int envelope_tag = 0;
constexpr std::size_t largest_inline = 3968;                 // sent eagerly by every common MPI
constexpr std::size_t largest_piece = std::size_t{1} << 30;  // MPI counts in int

/// Under the lock, for what MPI may use until the process ends.
void keep_for_good(std::shared_ptr<void> storage) {
  static auto& kept = *new std::vector<std::shared_ptr<void>>;
  kept.push_back(std::move(storage));
}

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw CommunicationError(fmt::format("MPI failed: {}", text.data()));
}

bool done(MPI_Request& request) {
  int flag = 0;
  check(MPI_Test(&request, &flag, MPI_STATUS_IGNORE));
  return flag != 0;
}

/// An abandoned parcel waits under its tag for good, so tags must come round as late as they can.
int largest_tag() {
  int const* tag = nullptr;
  int found = 0;
  check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&tag), &found));
  return *tag;
}

}  // namespace

std::mutex mpi_mutex;

bool mpi_is_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

struct Mailbox::Transfer {
  Turn turn;
  std::vector<int> members;
  Parcels outgoing;
  std::optional<Parcels> incoming{};
  std::vector<std::pair<int, MPI_Request>> requests{};  // with the member that each concerns

  template <class Start>
  void start_pieces(int member, std::span<std::byte> bytes, Start const& start) {
    for (std::size_t at = 0; at < bytes.size(); at += largest_piece) {
      MPI_Request& request = requests.emplace_back(member, MPI_REQUEST_NULL).second;
      check(start(bytes.data() + at, int(std::min(largest_piece, bytes.size() - at)), &request));
    }
  }
};

Mailbox::Mailbox(MPI_Comm comm, Deadline deadline) {
  auto const copy = std::make_shared<MPI_Comm>(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  std::unique_lock lock(mpi_mutex);
  check(MPI_Comm_idup(comm, copy.get(), &request));
  try {
    while (!done(request)) {
      lock.unlock();
      deadline.check({});
      deadline.pause();
      lock.lock();
    }
  } catch (...) {
    if (!lock) lock.lock();
    keep_for_good(copy);  // MPI writes there whenever the last rank arrives
    throw;
  }
  comm_ = *copy;
  int size = 0;
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size);
  next_tags_.resize(size);
  last_tag_ = largest_tag();
}

Mailbox::~Mailbox() {
  if (process_ != getpid() || !mpi_is_running()) return;
  std::scoped_lock const lock(mpi_mutex);
  if (is_drained()) {
    MPI_Comm_free(&comm_);
  } else {
    // MPI may yet touch these, and stray messages must not reach a later communicator.
    if (arriving_) sending_.push_back(std::move(*arriving_));
    keep_for_good(std::make_shared<std::list<Flight>>(std::move(sending_)));
  }
}

void Mailbox::post(int peer, Envelope envelope, std::span<std::byte const> content) {
  Flight& flight = sending_.emplace_back();
  flight.bytes.resize(sizeof envelope + content.size());
  std::memcpy(flight.bytes.data(), &envelope, sizeof envelope);
  std::ranges::copy(content, flight.bytes.begin() + sizeof envelope);
  flight.peer = peer;
  check(MPI_Isend(flight.bytes.data(), int(flight.bytes.size()), MPI_BYTE, peer, envelope_tag,
                  comm_, &flight.request));
}

void Mailbox::poll() {
  sending_.remove_if([](Flight& flight) { return done(flight.request); });
  for (int misses = 0; misses < 2;) {  // a probe that misses also makes progress
    if (!arriving_) {
      int found = 0;
      int size = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      check(MPI_Improbe(MPI_ANY_SOURCE, envelope_tag, comm_, &found, &message, &status));
      misses = found != 0 ? 0 : misses + 1;
      if (found == 0) continue;
      MPI_Get_count(&status, MPI_BYTE, &size);
      arriving_ = Flight{.peer = status.MPI_SOURCE, .bytes = std::vector<std::byte>(size)};
      check(MPI_Imrecv(arriving_->bytes.data(), size, MPI_BYTE, &message, &arriving_->request));
    }
    if (!done(arriving_->request)) return;
    file(arriving_->peer, std::move(arriving_->bytes));
    arriving_.reset();
  }
}

// A rank may have called in vain, and MPICH aborts if a communicator is freed with its messages.
bool Mailbox::is_drained() try {
  poll();
  return sending_.empty() && !arriving_ && letters_.empty() && !has_failed();
} catch (std::exception const&) {
  return false;
}

void Mailbox::file(int peer, std::vector<std::byte> bytes) {
  Envelope envelope{};
  std::memcpy(&envelope, bytes.data(), sizeof envelope);
  switch (envelope.kind) {
    case Kind::parcel:
      letters_[{envelope.turn.channel, peer}].push_back({envelope, std::move(bytes)});
      break;
    case Kind::abandon:
      if (failure_of(envelope.turn) != nullptr) break;
      abandoned_[envelope.turn.channel] = {
          envelope.turn.number, peer,
          std::string(reinterpret_cast<char const*>(bytes.data()) + sizeof envelope,
                      envelope.size)};
      break;
    case Kind::farewell:
      departed_.insert(peer);
      break;
  }
}

Mailbox::Failure const* Mailbox::failure_of(Turn turn) const {
  auto const found = abandoned_.find(turn.channel);
  return found != abandoned_.end() && found->second.turn <= turn.number ? &found->second : nullptr;
}

void Mailbox::send_parcels(Transfer& transfer) {
  for (int member = 0; member < transfer.outgoing.size(); ++member) {
    int const peer = transfer.members[member];
    if (peer == rank_) continue;
    std::span<std::byte> const bytes = transfer.outgoing[member];
    if (bytes.size() <= largest_inline) {
      post(peer, {transfer.turn, bytes.size(), Kind::parcel, envelope_tag}, bytes);
      continue;
    }
    int const tag = next_tags_[peer] = next_tags_[peer] % last_tag_ + 1;
    post(peer, {transfer.turn, bytes.size(), Kind::parcel, tag}, {});
    transfer.start_pieces(member, bytes, [&](std::byte* data, int size, MPI_Request* request) {
      return MPI_Isend(data, size, MPI_BYTE, peer, tag, comm_, request);
    });
  }
}

std::vector<int> Mailbox::missing_envelopes(Transfer const& transfer, Deadline const& deadline) {
  std::vector<int> missing;
  std::vector<int> gone;
  for (int member = 0; member < transfer.outgoing.size(); ++member) {
    int const peer = transfer.members[member];
    if (peer == rank_ || letters_.contains({transfer.turn.channel, peer})) continue;
    missing.push_back(peer);
    if (departed_.contains(peer)) gone.push_back(peer);
  }
  if (gone.empty()) return missing;
  std::ranges::sort(gone);
  throw CommunicationError(fmt::format("{} cannot finish: {} ended without calling it. {}",
                                       deadline.activity(), ranks_text(gone), deadline.advice()));
}

void Mailbox::receive_parcels(Transfer& transfer) {
  std::vector<Letter> letters(transfer.members.size());
  std::vector<std::size_t> sizes;
  for (int member = 0; member < transfer.outgoing.size(); ++member) {
    if (transfer.members[member] == rank_) {
      letters[member].envelope.size = transfer.outgoing[member].size();
    } else {
      auto const queue = letters_.find({transfer.turn.channel, transfer.members[member]});
      letters[member] = std::move(queue->second.front());
      queue->second.pop_front();
      if (queue->second.empty()) letters_.erase(queue);
    }
    sizes.push_back(letters[member].envelope.size);
  }
  Parcels const& incoming = transfer.incoming.emplace(std::move(sizes));
  for (int member = 0; member < incoming.size(); ++member) {
    int const peer = transfer.members[member];
    auto const& [envelope, bytes] = letters[member];
    if (peer == rank_) {
      std::ranges::copy(transfer.outgoing[member], incoming[member].begin());
    } else if (envelope.tag == envelope_tag) {
      std::copy(bytes.begin() + sizeof envelope, bytes.end(), incoming[member].begin());
    } else {
      int const tag = envelope.tag;
      transfer.start_pieces(member, incoming[member],
                            [&](std::byte* data, int size, MPI_Request* request) {
                              return MPI_Irecv(data, size, MPI_BYTE, peer, tag, comm_, request);
                            });
    }
  }
}

std::vector<int> Mailbox::unfinished(Transfer& transfer) {
  std::set<int> peers;
  for (auto& [member, request] : transfer.requests) {
    if (!done(request)) peers.insert(transfer.members[member]);
  }
  // An envelope still queued here would not move until this rank next calls MPI.
  for (Flight const& flight : sending_) {
    if (std::ranges::find(transfer.members, flight.peer) != transfer.members.end()) {
      peers.insert(flight.peer);
    }
  }
  return {peers.begin(), peers.end()};
}

template <class Absent>
void Mailbox::wait(Transfer const& transfer, Deadline& deadline, Absent const& absent) {
  while (true) {
    std::unique_lock lock(mpi_mutex);
    poll();
    if (Failure const* failure = failure_of(transfer.turn)) {
      throw CommunicationError(fmt::format("{} cannot finish, because rank {} gave up: {}",
                                           deadline.activity(), failure->rank, failure->reason));
    }
    std::vector<int> peers = absent();
    if (peers.empty()) return;
    lock.unlock();
    std::ranges::sort(peers);
    deadline.check(peers);
    if (transfer.incoming) {
      // Data moves only while MPI is polled.
      std::this_thread::sleep_for(std::chrono::microseconds(10));
    } else {
      deadline.pause();
    }
  }
}

Parcels Mailbox::exchange(Turn turn, std::vector<int> const& members, Parcels outgoing,
                          Deadline& deadline) {
  if (!mpi_is_running()) {
    throw CommunicationError(deadline.activity() + " was called after MPI was finalized");
  }
  auto transfer = std::make_unique<Transfer>(Transfer{turn, members, std::move(outgoing)});
  auto const locked = [&](auto step) {
    std::scoped_lock const lock(mpi_mutex);
    (this->*step)(*transfer);
  };
  try {
    locked(&Mailbox::send_parcels);
    wait(*transfer, deadline, [&] { return missing_envelopes(*transfer, deadline); });
    locked(&Mailbox::receive_parcels);
    wait(*transfer, deadline, [&] { return unfinished(*transfer); });
  } catch (...) {
    // A late rank may still read or write these buffers.
    std::scoped_lock const lock(mpi_mutex);
    keep_for_good(std::move(transfer));
    throw;
  }
  return std::move(transfer->incoming).value();
}

void Mailbox::abandon(Turn turn, std::vector<int> const& members, std::string const& reason) {
  if (!mpi_is_running()) return;
  std::scoped_lock const lock(mpi_mutex);
  if (failure_of(turn) != nullptr) return;  // all have been told
  abandoned_[turn.channel] = {turn.number, rank_, reason};
  auto const text = std::as_bytes(std::span(reason)).first(std::min(reason.size(), largest_inline));
  for (int const peer : members) {
    if (peer != rank_) post(peer, {turn, text.size(), Kind::abandon, envelope_tag}, text);
  }
  poll();
}

void Mailbox::say_farewell() {
  std::scoped_lock const lock(mpi_mutex);
  for (int peer = 0; peer < size(); ++peer) {
    if (peer != rank_) post(peer, {{}, 0, Kind::farewell, envelope_tag}, {});
  }
}

std::vector<int> Mailbox::still_present() {
  std::scoped_lock const lock(mpi_mutex);
  poll();
  std::set<int> present;
  for (int peer = 0; peer < size(); ++peer) {
    if (peer != rank_ && !departed_.contains(peer)) present.insert(peer);
  }
  for (Flight const& flight : sending_) present.insert(flight.peer);
  return {present.begin(), present.end()};
}

}  // namespace metrikos
