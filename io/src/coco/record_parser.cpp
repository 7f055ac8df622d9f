#include "io/src/coco/record_parser.hpp"

#include <fmt/format.h>

#include "io/src/coco/id_reader.hpp"
#include "io/src/coco/shape_parser.hpp"

namespace metrikos::coco {
namespace {

enum Field : std::uint8_t { has_image = 1, has_label = 2, has_box = 4, has_score = 8 };

[[noreturn]] void throw_missing(unsigned missing) {
  char const* name = (missing & has_image) != 0   ? "image_id"
                     : (missing & has_label) != 0 ? "category_id"
                     : (missing & has_box) != 0   ? "bbox, which this --iou-type needs"
                                                  : "score";
  throw json::RecordError{fmt::format("has no {}", name)};
}

/// Parses the records of one block. Plain boxes get code of their own, which stays in registers.
template <Side side, bool with_shapes>
class BlockParser {
 public:
  BlockParser(std::string_view text, Wanted wanted, IdTable& ids, Records& out)
      : text_(text),
        needs_box_(wanted.boxes || (side == Side::truths && wanted.keypoints > 0)),
        numbers_(text.data()),
        ids_(ids),
        read_id_(ids),
        shapes_(side, wanted, numbers_, out.shapes),
        out_(out) {}

  [[gnu::noinline]] void parse() {
    constexpr Index shortest_record = std::size(R"({"image_id":,"category_id":,"bbox":})");
    Vector<Record>& records = out_.rows;
    records.resize(std::ssize(text_) / shortest_record + 1);
    out_.shapes.resize(0);
    Record* next = records.data();
    try {
      records.resize(json::for_each_record(text_, [&](json::Object object) METRIKOS_INLINE_LAMBDA {
        parse_record(object, *next++);
      }));
      if (records.empty()) return;
      constexpr Index stride = sizeof(Record) / sizeof(double);
      numbers_.settle("bbox", records[0].box, records.size(), 4, stride);
      numbers_.settle(side == Side::truths ? "area" : "score", &records[0].value, records.size(), 1,
                      stride);
    } catch (json::RecordError& error) {
      // Only the error of a block of one record is ever shown.
      if (next != records.data()) error.cause.insert(0, id_remark(side, records[0]));
      throw;
    }
  }

 private:
  METRIKOS_INLINE void parse_record(json::Object object, Record& record) {
    static_assert(json::PendingNumbers::absent == 0);
    record = {};
    record.origin = no_id;
    if constexpr (with_shapes) shapes_.begin_record();
    unsigned missing = has_image | has_label | has_box | (side == Side::detections ? has_score : 0);
    json::for_each_member(object, [&](json::Name name, json::Value& value) METRIKOS_INLINE_LAMBDA {
      if (name == "image_id") {
        record.image = read_id_("image_id", value);
        missing &= ~has_image;
      } else if (name == "category_id") {
        record.label = std::int32_t(read_id_("category_id", value));
        missing &= ~has_label;
      } else if (name == "bbox") {
        parse_box(value, record);
        missing &= ~has_box;
      } else if (side == Side::detections && name == "score") {
        record.value = numbers_.note(value.raw_json_token());
        missing &= ~has_score;
      } else if (side == Side::detections && name == "file_name") {
        record.origin = code_of_name(value.raw_json_token());
      } else {
        if constexpr (side == Side::truths) parse_truth_member(name, value, record);
        if constexpr (with_shapes) shapes_.parse_member(name, value);
      }
    });
    if (with_shapes && !needs_box_) missing &= ~has_box;
    if (missing != 0) throw_missing(missing);
    if constexpr (with_shapes) record.shape_words = shapes_.end_record();
  }

  /// An image's detections come in a row, and repeat its name.
  IdCode code_of_name(std::string_view token) {
    if (token != last_name_) {
      last_name_ = token;
      last_name_code_ = token.starts_with('"') ? ids_.code_of(json::lenient_text(token)) : no_id;
    }
    return last_name_code_;
  }

  METRIKOS_INLINE void parse_box(json::Value& value, Record& record) const {
    Index count = 0;
    json::for_each_element("bbox", value, [&](json::Value& element) METRIKOS_INLINE_LAMBDA {
      record.box[count++ & 3] = numbers_.note(element.raw_json_token());
    });
    if (count != 4 && (count != 0 || needs_box_)) [[unlikely]] {
      throw json::RecordError{
          fmt::format("has a bbox of length {}, and it must be 4 numbers", count)};
    }
  }

  METRIKOS_INLINE void parse_truth_member(json::Name name, json::Value& value,
                                          Record& record) const {
    if (name == "area") {
      std::string_view const token = value.raw_json_token();
      if (!json::is_null(token)) record.value = numbers_.note(token);
    } else if (name == "iscrowd") {
      record.crowd = json::flag("iscrowd", value.raw_json_token());
    } else if (name == "id") {
      std::uint64_t id = 0;
      if (value.get_uint64().get(id) == simdjson::SUCCESS && id < no_id) record.origin = IdCode(id);
    } else if (name == "ignore") {
      record.ignore = json::flag("ignore", value.raw_json_token());
    }
  }

  std::string_view text_;
  bool needs_box_;
  json::PendingNumbers numbers_;
  IdTable& ids_;
  IdReader read_id_;
  std::string_view last_name_;
  IdCode last_name_code_ = no_id;
  ShapeParser shapes_;
  Records& out_;
};

class Sink final : public json::RecordSink {
 public:
  Sink(Side side, Wanted wanted, IdTable& ids, Records& out, std::function<void(Index)> appended)
      : side_(side), wanted_(wanted), ids_(ids), out_(out), appended_(std::move(appended)) {}

  void make_slots(int count) override { slots_.resize(count); }

  Index parse(int slot, std::span<char> array) override {
    Records& records = slots_[slot].records;
    if (side_ == Side::detections) {
      parse_block<Side::detections>({array.data(), array.size()}, records);
    } else if (wanted_.masks) {
      parse_block<Side::truths>({array.data(), array.size()}, records);
    } else {
      parse_block<Side::truths>(json::without_numbers_of("\"segmentation\":", array), records);
    }
    return records.rows.size();
  }

  void accept(std::span<int const> slots) override {
    Index const first = out_.rows.size();
    std::vector<Records const*> parts;
    for (int const slot : slots) parts.push_back(&slots_[slot].records);
    out_.append(parts);
    appended_(first);
  }

  void clear() override { out_.remove_first(out_.rows.size()); }

 private:
  struct alignas(64) Slot {  // threads write the sizes of neighbouring slots
    Records records;
  };

  template <Side side>
  void parse_block(std::string_view text, Records& records) const {
    if (wanted_.shapes()) return BlockParser<side, true>(text, wanted_, ids_, records).parse();
    BlockParser<side, false>(text, wanted_, ids_, records).parse();
  }

  Side side_;
  Wanted wanted_;
  IdTable& ids_;
  Records& out_;
  std::function<void(Index)> appended_;
  std::vector<Slot> slots_;
};

}  // namespace

std::unique_ptr<json::RecordSink> record_sink(Side side, Wanted wanted, IdTable& ids, Records& out,
                                              std::function<void(Index)> appended) {
  return std::make_unique<Sink>(side, wanted, ids, out, std::move(appended));
}

}  // namespace metrikos::coco
