// Encoded masks are compared as runs. Where either side is dense, both become bitmaps, whose size
// is known without waiting for the device. Either way they live only until the next update.

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "metrics/src/detection/batch.hpp"
#include "metrics/src/detection/mask/bitmap.hpp"
#include "metrics/src/detection/mask/encoded.hpp"

namespace metrikos::detection {
namespace {

using mask::Boundary;
using mask::Word;

/// One mask as given, and the room for what it becomes.
struct Source {
  EncodedMask encoded;  // a dense mask has only its size and its first pixel here
  Index row_stride = 0;
  Index column_stride = 0;
  Index first_boundary = 0;
  Index boundary_room = 0;
  Index first_word = 0;
};

struct Shape {
  double area;  // which decides its area range
  Index pixels;
  mask::Runs runs;
  Word const* words;
  Index begin;  // the pixels, or the words of a bitmap, between which all that is set lies
  Index end;
  std::uint64_t moment;  // only where it is asked for
};

struct Preparation {
  Source const* sources;
  Index first;  // of those to prepare now
  Index end;
  Reader areas;
  Boundary* boundaries;
  Word* words;  // null unless bitmaps are compared
  Shape* shapes;
  FaultSink faults;
  Cause cause;
  bool dense;
  bool with_moments;
};

METRIKOS_VECTORISED void pack_rows(Source const& source, Word* words, Index first, Index step) {
  auto const* pixels = static_cast<std::uint8_t const*>(source.encoded.data);
  Index const width = source.encoded.width;
  for (Index row = first; row < source.encoded.height; row += step) {
    mask::pack_row(pixels + row * source.row_stride, width, source.column_stride,
                   words + source.first_word + row * mask::words_per_row(width));
  }
}

struct PackMasks {
  Preparation preparation;
  Index threads_per_mask;

  KOKKOS_FUNCTION void operator()(Index i) const {
    pack_rows(preparation.sources[preparation.first + i / threads_per_mask], preparation.words,
              i % threads_per_mask, threads_per_mask);
  }
};

METRIKOS_VECTORISED Index count_common(Word const* first, Word const* second, Index begin,
                                       Index end) {
  return mask::common_bits(first, second, begin, end);
}

METRIKOS_VECTORISED void prepare_mask(Preparation const& all, Index i) {
  Source const& source = all.sources[i];
  Shape shape{};
  if (!all.dense) {
    Boundary* const room = all.boundaries + source.first_boundary;
#ifndef __CUDA_ARCH__
    // The next is too short a stretch for the processor to foresee.
    auto const* next =
        static_cast<char const*>(all.sources[lesser(i + 1, all.end - 1)].encoded.data);
    for (int line = 0; line < 8; ++line) __builtin_prefetch(next + 64 * line);
#endif
    Index const count = mask::decode(source.encoded, {room, source.boundary_room});
    if (count == mask::damaged) report(all.faults, all.cause, i);
    shape.runs = {room, greater<Index>(count, 0)};
  }
  if (all.words == nullptr) {
    shape.pixels = mask::area_of(shape.runs);
    shape.begin = shape.runs.size > 0 ? shape.runs[0] : 0;
    shape.end = shape.runs.size > 0 ? shape.runs[shape.runs.size - 1] : 0;
    if (all.with_moments) shape.moment = mask::moment_of(shape.runs);
  } else {
    Word* const words = all.words + source.first_word;
    if (!all.dense) mask::paint(shape.runs, source.encoded.height, source.encoded.width, words);
    shape.words = words;
    shape.end = source.encoded.height * mask::words_per_row(source.encoded.width);
    while (shape.begin < shape.end && words[shape.begin] == 0) ++shape.begin;
    while (shape.begin < shape.end && words[shape.end - 1] == 0) --shape.end;
    shape.pixels = mask::common_bits(words, words, shape.begin, shape.end);
    if (all.with_moments) {
      shape.moment = mask::moment_of(words, shape.begin, shape.end, source.encoded.height,
                                     source.encoded.width);
    }
  }
  shape.area = given_or(all.areas, i, double(shape.pixels));
  all.shapes[i] = shape;
}

struct PrepareMasks {
  Preparation preparation;

  KOKKOS_FUNCTION void operator()(Index i) const {
    prepare_mask(preparation, preparation.first + i);
  }
};

struct MaskSimilarity {
  Shape const* detections;
  Shape const* truths;

  METRIKOS_INLINE std::uint64_t hash_of_truth(Index truth) const {
    return hash_with(truths[truth].moment, truths[truth].pixels);
  }

  METRIKOS_INLINE static Extent extent_of(Shape const& shape) {
    return {double(shape.begin), 0, double(shape.end), 1};
  }
  METRIKOS_INLINE Extent extent_of(Comparison const& pairs) const {
    return extent_of(detections[pairs.detection]);
  }
  METRIKOS_INLINE Extent extent_of(Index first_truth, Index place, Workspace const& work) const {
    return extent_of(truths[first_truth + work.sources[place]]);
  }

  METRIKOS_INLINE void operator()(Comparison const& pairs, Workspace const& work) const {
    Shape const& own = detections[pairs.detection];
    for (Index place = pairs.begin; place < pairs.end; ++place) {
      Shape const& truth = truths[pairs.first_truth + work.sources[place]];
      auto const iou = [&](Index shared) {
        return mask::overlap(shared, own.pixels, truth.pixels, work.placed.is_crowd(place));
      };
      Index const begin = greater(own.begin, truth.begin);
      Index const end = lesser(own.end, truth.end);
      // Most pairs cannot reach the lowest threshold even if the smaller lies within the larger.
      if (begin >= end || iou(lesser(own.pixels, truth.pixels)) < pairs.threshold) {
        work.similarities[place] = 0;
      } else {
        work.similarities[place] =
            iou(own.words != nullptr ? count_common(own.words, truth.words, begin, end)
                                     : mask::shared_area(own.runs, truth.runs));
      }
    }
  }
};

struct MatchMasks {
  Matching matching;
  MaskSimilarity similarity;

  KOKKOS_FUNCTION void operator()(Index task) const { match_images(matching, similarity, task); }
};

/// The masks of the detections, or of the truths.
class Side {
 public:
  Side(CheckedBatch const& batch, char const* noun, std::vector<Array> const& dense,
       std::span<EncodedMask const> encoded, std::vector<Index> const& offsets)
      : batch_(batch), noun_(noun), offsets_(offsets), is_dense_(!dense.empty()) {
    Index const count = offsets.back();
    if (is_dense_ && !encoded.empty()) {
      throw InputError(fmt::format("the {}s have both masks and encoded_masks", noun));
    }
    sources_.reserve(count);
    for (Array const& masks : dense) add_dense(masks);
    for (EncodedMask const& one : encoded) sources_.push_back({one});
    if (std::ssize(sources_) != count) {
      throw InputError(fmt::format("the {}s have {} masks, and the offsets call for {}", noun,
                                   sources_.size(), count));
    }
    for (Index i = 0; i < count; ++i) {
      auto const [height, width] = size(i);
      if (!mask::is_valid_size(height, width)) refuse(i, mask::bad_size(height, width));
    }
    if (!is_dense_) measure_encoded();
  }

  bool is_dense() const { return is_dense_; }
  std::pair<Index, Index> size(Index i) const {
    return {sources_[i].encoded.height, sources_[i].encoded.width};
  }

  void check_sizes(Index begin, Index end, std::pair<Index, Index> wanted) const {
    for (Index i = begin; i < end; ++i) {
      if (size(i) == wanted) continue;
      refuse(i, mask::other_size(size(i).first, size(i).second, "another in its image",
                                 wanted.first, wanted.second));
    }
  }

  Index boundaries_of(Index image) const {
    Index room = 0;
    for (Index i = offsets_[image]; i < offsets_[image + 1]; ++i) room += sources_[i].boundary_room;
    return room;
  }

  /// Each round, from one of the images in `cuts` to the next, uses the same room for its runs.
  Shape const* make_room(Objects& objects, Cause cause, bool as_bitmaps,
                         std::vector<Index> const& cuts) {
    Staging& staging = batch_.staging;
    if (!is_dense_ && !batch_.executor.on_host()) upload_encoded();
    Index most_boundaries = 0;
    Index words = 1;
    for (std::size_t round = 0; round + 1 < cuts.size(); ++round) {
      Index boundaries = 0;
      for (Index i = offsets_[cuts[round]]; i < offsets_[cuts[round + 1]]; ++i) {
        Source& source = sources_[i];
        source.first_boundary = std::exchange(boundaries, boundaries + source.boundary_room);
        source.first_word = words;
        words += source.encoded.height * mask::words_per_row(source.encoded.width);
      }
      most_boundaries = greater(most_boundaries, boundaries);
    }
    preparation_ = {staging.reachable(sources_).data,
                    0,
                    0,
                    objects.areas,
                    staging.scratch<Boundary>(most_boundaries),
                    as_bitmaps ? staging.scratch<Word>(words) : nullptr,
                    staging.scratch<Shape>(std::ssize(sources_) + 1),
                    batch_.matching.faults,
                    cause,
                    is_dense_,
                    cause == Cause::truth_mask && batch_.matching.image_ids.given()};
    objects.areas = member_reader<Shape>(&preparation_.shapes->area);
    return preparation_.shapes;
  }

  void prepare(Index first_image, Index end_image) {
    preparation_.first = offsets_[first_image];
    preparation_.end = offsets_[end_image];
    Index const count = preparation_.end - preparation_.first;
    Index const threads_per_mask = batch_.executor.on_host() ? 1 : 256;
    launch("metrikos::map::pack_masks", batch_.executor, is_dense_ ? count * threads_per_mask : 0,
           PackMasks{preparation_, threads_per_mask});
    launch("metrikos::map::prepare_masks", batch_.executor, count, PrepareMasks{preparation_}, 32);
  }

 private:
  [[noreturn]] void refuse(Index i, std::string const& what) const {
    throw InputError(fmt::format("{} {} has {}", noun_, i, what));
  }

  void add_dense(Array const& given) {
    if (given.rank() != 3 || size_of(given.type()) != 1) {
      throw InputError(fmt::format(
          "the {}s' masks are {} of the shape {}, and must be bool or uint8 of the shape [objects, "
          "height, width]; apply the model's threshold first",
          noun_, name_of(given.type()), given.shape_text()));
    }
    Array const masks = batch_.staging.reachable(given);
    for (Index i = 0; i < masks.extent(0); ++i) {
      void const* pixels = static_cast<char const*>(masks.data()) + i * masks.stride(0);
      sources_.push_back(
          {{{}, masks.extent(1), masks.extent(2), pixels, 0}, masks.stride(1), masks.stride(2)});
    }
  }

  void measure_encoded() {
    Slices const slices(Executor::host(), std::ssize(sources_), 64);
    run_on_host("metrikos::map::measure_masks", slices.size(), [&](Index slice) {
      for (Index i = slices.begin(slice); i < slices.end(slice); ++i) {
        sources_[i].boundary_room = mask::room_for(sources_[i].encoded);
        if (sources_[i].boundary_room < 0) refuse(i, mask::bad_polygon);
      }
    });
    for (std::size_t image = 0; image + 1 < offsets_.size(); ++image) {
      mask::OutlineBudget outlines;
      for (Index i = offsets_[image]; i < offsets_[image + 1]; ++i) {
        if (!outlines.spend(sources_[i].encoded, sources_[i].boundary_room))
          refuse(i, mask::long_outlines);
      }
    }
  }

  void upload_encoded() {
    std::vector<Word> packed;
    std::vector<Index> starts;
    for (Source const& source : sources_) {
      constexpr std::array<Index, 3> element_sizes{sizeof(double), sizeof(std::uint32_t), 1};
      Index const bytes = source.encoded.size * element_sizes.at(int(source.encoded.form));
      starts.push_back(std::ssize(packed));
      packed.resize(packed.size() + divide_up(bytes, sizeof(Word)));
      std::copy_n(static_cast<char const*>(source.encoded.data), bytes,
                  reinterpret_cast<char*>(packed.data() + starts.back()));
    }
    Word const* const uploaded = batch_.staging.reachable(packed).data;
    for (std::size_t i = 0; i < starts.size(); ++i) sources_[i].encoded.data = uploaded + starts[i];
  }

  CheckedBatch const& batch_;
  char const* noun_;
  std::vector<Index> const& offsets_;
  bool is_dense_;
  Preparation preparation_{};
  std::vector<Source> sources_;
};

/// The first image of each round, and the end. Memory then follows the largest image, not the
/// batch.
std::vector<Index> rounds_of(Side const& detections, Side const& truths, Index images) {
  constexpr Index ample_boundaries = Index{1} << 25;
  std::vector<Index> cuts{0};
  for (Index image = 0, held = 0; image < images; ++image) {
    Index const own = detections.boundaries_of(image) + truths.boundaries_of(image);
    if (held > 0 && held + own > ample_boundaries) {
      cuts.push_back(image);
      held = 0;
    }
    held += own;
  }
  cuts.push_back(images);
  return cuts;
}

}  // namespace

void match_masks(CheckedBatch& batch) {
  Side detections(batch, "detection", batch.detections.masks, batch.detections.encoded_masks,
                  batch.detection_offsets);
  Side truths(batch, "truth", batch.truths.masks, batch.truths.encoded_masks, batch.truth_offsets);
  for (std::size_t image = 0; image + 1 < batch.truth_offsets.size(); ++image) {
    Index const* const own_truths = &batch.truth_offsets[image];
    Index const* const own_detections = &batch.detection_offsets[image];
    if (own_truths[0] == own_truths[1]) continue;
    truths.check_sizes(own_truths[0], own_truths[1], truths.size(own_truths[0]));
    detections.check_sizes(own_detections[0], own_detections[1], truths.size(own_truths[0]));
  }
  bool const as_bitmaps = detections.is_dense() || truths.is_dense();
  Matching& matching = batch.matching;
  std::vector<Index> const cuts = rounds_of(detections, truths, batch.image_count());
  MaskSimilarity const similarity{
      detections.make_room(matching.detections, Cause::detection_mask, as_bitmaps, cuts),
      truths.make_room(matching.truths, Cause::truth_mask, as_bitmaps, cuts)};
  for (std::size_t round = 0; round + 1 < cuts.size(); ++round) {
    detections.prepare(cuts[round], cuts[round + 1]);
    truths.prepare(cuts[round], cuts[round + 1]);
    batch.match(MatchMasks{{}, similarity}, cuts[round], cuts[round + 1]);
  }
}

}  // namespace metrikos::detection
