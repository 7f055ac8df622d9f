#include "comm/src/key_order.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/sort_across.hpp"

namespace metrikos {
namespace {

struct PlacedKey {
  std::uint32_t kind;
  std::uint32_t truth_hash;
  std::int64_t id;
  std::uint64_t content_hash;
  std::uint32_t rank;
  std::uint32_t index;

  static constexpr int key_words = 3;
  static constexpr int identity_words = 2;
  METRIKOS_INLINE std::uint64_t key(int word) const {
    return word == 0 ? kind : word == 1 ? ordered(id) : content_hash;
  }
};

struct LocalKeys {
  Key const* keys;
  std::uint32_t rank;

  METRIKOS_INLINE bool operator()(Index i, PlacedKey& placed) const {
    Key const key = keys[i];
    placed = {key.kind,
              key.truth_hash,
              key.kind == Key::anonymous ? std::int64_t(key.content_hash) : key.id,
              key.content_hash,
              rank,
              std::uint32_t(i)};
    return key.kind != Key::left_out;
  }
};

// An answer is this head, and then one word for each key that counts: its index and its place.
enum Head : std::uint8_t {
  counted,
  other_content,
  lowest_other_content,
  other_truths,
  lowest_other_truths,
  head_size
};

bool differ_in_truths(PlacedKey const& a, PlacedKey const& b) {
  return a.truth_hash != b.truth_hash && a.truth_hash != 0 && b.truth_hash != 0;
}

std::vector<std::vector<std::int64_t>> answers_for(Vector<PlacedKey> const& part, int ranks,
                                                   SharedIds shared) {
  std::vector<std::int64_t> head(head_size);
  std::vector<std::vector<std::int64_t>> answers(ranks, head);
  auto const count = [&](PlacedKey const& key) {
    answers[key.rank].push_back(std::int64_t(std::uint64_t(head[counted]++) << 32 | key.index));
  };
  for (Index first = 0, end = 0; first < part.size(); first = end) {
    std::int64_t const id = part[first].id;
    end = first + 1;
    while (end < part.size() && part[end].kind == Key::identified && part[end].id == id) ++end;
    std::span const copies(&part[first], end - first);
    std::ranges::sort(copies, {}, [](PlacedKey const& key) {
      return std::pair(key.content_hash, key.truth_hash);
    });
    count(copies[0]);
    if (shared == SharedIds::distinct) {
      for (std::size_t i = 1; i < copies.size(); ++i) {
        bool const same_content = copies[i].content_hash == copies[i - 1].content_hash;
        if (!same_content || differ_in_truths(copies[i], copies[i - 1])) count(copies[i]);
      }
      continue;
    }
    if (copies.back().content_hash != copies[0].content_hash && head[other_content]++ == 0)
      head[lowest_other_content] = id;
    PlacedKey const known = std::ranges::max(copies, {}, &PlacedKey::truth_hash);
    auto const contradicts = [&](PlacedKey const& key) { return differ_in_truths(key, known); };
    if (std::ranges::any_of(copies, contradicts) && head[other_truths]++ == 0)
      head[lowest_other_truths] = id;
  }
  for (auto& answer : answers) std::copy(head.begin(), head.end(), answer.begin());
  return answers;
}

void add_ids(KeyOrdinals::Ids& ids, Index count, std::int64_t lowest) {
  if (ids.count == 0) ids.lowest = lowest;
  ids.count += count;
}

}  // namespace

KeyOrdinals order_keys(Executor executor, Communicator const& comm, State const& state,
                       SharedIds shared) {
  Region const region("metrikos::order_keys");
  Index const key_count = state.keys().size;
  Vector<PlacedKey> const part =
      sorted_across<PlacedKey, PlacedKey::identity_words>(
          executor, comm, key_count, LocalKeys{state.keys().data, std::uint32_t(comm.rank())})
          .in(executor, Memory::host);
  auto const answers = deal(comm, answers_for(part, comm.size(), shared));

  KeyOrdinals order{Vector<std::uint32_t>(Executor::host(), key_count)};
  std::fill(order.of_key.begin(), order.of_key.end(), KeyOrdinals::dropped);
  for (int rank = 0; rank < comm.size(); ++rank) {
    auto const answer = answers.from(rank);
    for (std::uint64_t const word : answer.subspan(head_size)) {
      order.of_key[std::uint32_t(word)] = std::uint32_t(order.counted + (word >> 32));
    }
    add_ids(order.other_content, answer[other_content], answer[lowest_other_content]);
    add_ids(order.other_truths, answer[other_truths], answer[lowest_other_truths]);
    order.counted += answer[counted];
  }
  if (order.counted >= KeyOrdinals::dropped) {
    throw InputError(fmt::format("a result covers fewer than {} images", KeyOrdinals::dropped));
  }
  order.of_key = std::move(order.of_key).in(executor, executor.memory());
  return order;
}

}  // namespace metrikos
