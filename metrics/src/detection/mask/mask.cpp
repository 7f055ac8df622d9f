#include "metrics/src/detection/mask/mask.hpp"

#include <algorithm>

#include <metrikos/error.hpp>

#include "core/src/floating_point.hpp"
#include "metrics/src/detection/mask/encoded.hpp"

namespace metrikos::mask {
namespace {

[[noreturn]] void refuse(std::string const& what) { throw InputError("the input has " + what); }

METRIKOS_VECTORISED Index first_set(std::uint8_t const* pixels, Index at, Index end) {
  auto const word_at = [pixels](Index place) METRIKOS_INLINE_LAMBDA {
    std::uint64_t word = 0;
    std::memcpy(&word, pixels + place, sizeof word);
    return word;
  };
  constexpr Index block = 256;
  for (; at + block <= end; at += block) {
    std::uint64_t any = 0;
    for (Index i = 0; i < block; i += 8) any |= word_at(at + i);
    if (any != 0) break;
  }
  for (; at + 8 <= end; at += 8) {
    if (word_at(at) != 0) return at + lowest_bit(word_at(at)) / 8;
  }
  while (at < end && pixels[at] == 0) ++at;
  return at;
}

}  // namespace

Mask::Mask(Index height, Index width) : height_(height), width_(width) {
  if (!is_valid_size(height, width)) refuse(bad_size(height, width));
}

Mask::Mask(EncodedMask const& encoded) : Mask(encoded.height, encoded.width) {
  DefaultFloatingPoint const mode;
  Index const room = room_for(encoded);
  if (room == damaged) refuse(bad_polygon);
  std::vector<Boundary> decoded(room);
  Index const count = decode(encoded, {decoded.data(), room});
  if (count == damaged) refuse(bad_runs);
  keep(std::span(decoded).first(count));
}

Mask::Mask(std::uint8_t const* pixels, Index height, Index width) : Mask(height, width) {
  Index const size = height * width;
  for (Index at = 0; (at = first_set(pixels, at, size)) < size;) {
    boundaries_.push_back(Boundary(at));
    auto const* end = static_cast<std::uint8_t const*>(std::memchr(pixels + at, 0, size - at));
    at = end != nullptr ? end - pixels : size;
    boundaries_.push_back(Boundary(at));
  }
  area_ = area_of(runs());
}

void Mask::keep(std::span<Boundary const> boundaries) {
  boundaries_.clear();
  boundaries_.reserve(boundaries.size());
  for (Boundary const boundary : boundaries) {
    if (!boundaries_.empty() && boundaries_.back() == boundary) {
      boundaries_.pop_back();
    } else {
      boundaries_.push_back(boundary);
    }
  }
  area_ = area_of(runs());
}

detection::Box Mask::box() const {
  if (boundaries_.empty()) return {};
  auto const height = Boundary(height_);
  Boundary top = height;
  Boundary bottom = 0;
  for (std::size_t i = 0; i < boundaries_.size(); i += 2) {
    Boundary const row = boundaries_[i] % height;
    Boundary const length = boundaries_[i + 1] - boundaries_[i];
    bool const wraps = length > height - row;
    top = std::min(top, wraps ? 0 : row);
    bottom = std::max(bottom, wraps ? height : row + length);
  }
  Boundary const left = boundaries_.front() / height;
  Boundary const right = (boundaries_.back() - 1) / height + 1;
  return {double(left), double(top), double(right - left), double(bottom - top)};
}

std::string Mask::text() const { return text_of(runs(), height_ * width_); }

void Mask::paint(std::uint8_t* pixels) const {
  for (std::size_t i = 0; i < boundaries_.size(); i += 2) {
    std::fill(pixels + boundaries_[i], pixels + boundaries_[i + 1], 1);
  }
}

void Mask::check_size(Mask const& other) const {
  if (other.height_ == height_ && other.width_ == width_) return;
  refuse(other_size(height_, width_, "another", other.height_, other.width_));
}

void Mask::unite(Mask const& other) {
  check_size(other);
  std::vector<Boundary> both(boundaries_.size() + other.boundaries_.size());
  keep(std::span(both).first(mask::unite(runs(), other.runs(), both.data())));
}

Mask Mask::inverse() const {
  std::vector<Boundary> boundaries{0};
  boundaries.insert(boundaries.end(), boundaries_.begin(), boundaries_.end());
  boundaries.push_back(Boundary(height_ * width_));
  Mask inverted(height_, width_);
  inverted.keep(boundaries);
  return inverted;
}

void Mask::intersect(Mask const& other) {
  Mask outside = inverse();
  outside.unite(other.inverse());
  *this = outside.inverse();
}

double Mask::overlap(Mask const& truth, bool crowd) const {
  check_size(truth);
  return mask::overlap(shared_area(runs(), truth.runs()), area_, truth.area_, crowd);
}

}  // namespace metrikos::mask
