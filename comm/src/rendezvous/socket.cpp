#include "comm/src/rendezvous/socket.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/ranges.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <metrikos/error.hpp>

#include "comm/src/waiting.hpp"

namespace metrikos {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(std::string const& host, int port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  int const status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (status != 0) {
    throw InputError(fmt::format("cannot resolve the host \"{}\": {}", host, gai_strerror(status)));
  }
  return {found, freeaddrinfo};
}

void turn_on(Descriptor const& socket, int level, int option) {
  int const on = 1;
  setsockopt(socket.number(), level, option, &on, sizeof on);
}

Descriptor open_socket(addrinfo const& address) {
  Descriptor socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);  // accepted sockets inherit it
  return socket;
}

bool writable(int socket, Seconds patience) {
  pollfd waiting{.fd = socket, .events = POLLOUT, .revents = 0};
  for (Deadline const limit(patience, "", "");;) {
    int const ready =
        poll(&waiting, 1, int(1000 * std::clamp(limit.remaining().count(), 0.0, 3600.0)));
    if (ready >= 0 || errno != EINTR) return ready == 1;
  }
}

}  // namespace

void Connection::send(Message const& message) {
  std::string const bytes = encode(message);
  for (std::string_view rest = bytes; is_open() && !rest.empty();) {
    ssize_t const sent = ::send(number(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if (errno != EAGAIN || !writable(number(), default_timeout())) {
      return;
    }
  }
}

std::optional<Message> Connection::receive(std::size_t limit) {
  try {
    while (true) {
      if (auto message = take_message(received_, limit)) return message;
      if (!is_open()) return std::nullopt;
      std::array<char, 65536> piece;
      ssize_t const size = recv(number(), piece.data(), piece.size(), 0);
      if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
      if (size <= 0) break;
      received_.append(piece.data(), size);
    }
  } catch (CommunicationError const&) {
    received_.clear();
  }
  socket_ = Descriptor();
  return std::nullopt;
}

Descriptor listen_on(std::string const& host, std::vector<int> const& ports) {
  int error = 0;
  for (int const port : ports) {
    Addresses const addresses = resolve(host, port);
    for (addrinfo const* address = addresses.get(); address != nullptr;
         address = address->ai_next) {
      Descriptor listener = open_socket(*address);
      if (bind(listener.number(), address->ai_addr, address->ai_addrlen) == 0 &&
          listen(listener.number(), SOMAXCONN) == 0) {
        return listener;
      }
      error = errno;
      if (error == EADDRINUSE) break;  // the others would reach its holder, not another address
    }
  }
  throw InputError(fmt::format(
      "rank 0 cannot listen on {}:{}: {}", host, fmt::join(ports, " or "),
      error == EADDRINUSE
          ? "the port is in use. Choose another, and check that rank 0 is not taken twice"
          : fmt::format("{}. The host must be an address of rank 0's node", std::strerror(error))));
}

Connection accept_from(Descriptor const& listener) {
  Descriptor socket(accept4(listener.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.is_open() && (errno == EMFILE || errno == ENFILE)) {
    throw CommunicationError(
        "rank 0 needs one open file for each rank, and has run out. Raise `ulimit -n`");
  }
  return Connection(std::move(socket));
}

Connection connect_to(std::string const& host, int port, Seconds patience) {
  Addresses const addresses = resolve(host, port);
  for (addrinfo const* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Descriptor socket = open_socket(*address);
    if (connect(socket.number(), address->ai_addr, address->ai_addrlen) != 0 &&
        (errno != EINPROGRESS || !writable(socket.number(), patience))) {
      continue;
    }
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket.number(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error == 0) return Connection(std::move(socket));
  }
  return {};
}

void wait_for_input(std::vector<int> const& sockets) {
  std::vector<pollfd> waiting;
  waiting.reserve(sockets.size());
  for (int const socket : sockets)
    waiting.push_back({.fd = socket, .events = POLLIN, .revents = 0});
  poll(waiting.data(), waiting.size(), 50);
}

}  // namespace metrikos
