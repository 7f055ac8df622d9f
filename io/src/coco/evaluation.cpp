#include <algorithm>

#include <fmt/ranges.h>

#include <metrikos/coco.hpp>
#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "core/src/floating_point.hpp"
#include "io/src/coco/choices.hpp"
#include "io/src/coco/repeats.hpp"
#include "io/src/coco/resolver.hpp"
#include "io/src/coco/scorer.hpp"
#include "io/src/page/page.hpp"
#include "metrics/src/detection/bootstrap/replicates.hpp"
#include "metrics/src/detection/warnings.hpp"

namespace metrikos {
namespace coco {
namespace {

class Evaluation {
 public:
  Evaluation(CocoRequest const& request, Communicator const& comm)
      : request_(request),
        wanted_(wanted_by(request)),
        comm_(described(comm, "reading the files", "Every rank must run the same command.")) {}

  std::vector<CocoReport> score(Communicator const& comm) {
    read_truths();
    auto const metrics = matched(request_);
    annotations_.reset();  // the sort can use their memory
    std::vector<CocoReport> reports;
    for (auto const& metric : metrics) {
      auto const& bootstrap = request_.bootstrap;
      reports.push_back(named(bootstrap ? metric.bootstrap(*bootstrap, comm) : metric.compute(comm),
                              metric.options(), request_));
    }
    return reports;
  }

  std::vector<CocoComparison> compare(Communicator const& comm) {
    read_truths();
    std::array sides{request_, request_};
    for (std::size_t side = 0; side < sides.size(); ++side) {
      sides[side].results = {request_.results[side]};
    }
    auto const firsts = matched(sides[0]);
    auto const seconds = matched(sides[1]);
    std::vector<CocoComparison> comparisons;
    for (std::size_t type = 0; type < firsts.size(); ++type) {
      auto [first, second, difference] =
          firsts[type].compare(seconds[type], request_.bootstrap.value(), comm);
      comparisons.push_back({named(std::move(first), firsts[type].options(), sides[0]),
                             named(std::move(second), firsts[type].options(), sides[1]),
                             std::move(difference)});
    }
    return comparisons;
  }

 private:
  void read_truths() {
    Document document = read_document(open_on_ranks(request_.ground_truth, comm_), comm_,
                                      {Side::truths, wanted_, ids_, request_.progress});
    truth_.emplace(document.name, ids_, std::move(document.images).value(),
                   std::move(document.categories).value());
    options_ = options_for(request_, *truth_, ids_);
    if (!options_.lvis && truth_->images.size() > 0 && truth_->images.entries[0].lvis) {
      warnings_.push_back(
          truth_->file +
          ": it is labelled as LVIS is, and scored as COCO; pass --lvis for its own protocol");
    }
    annotations_.emplace(resolved(*truth_, std::move(document), Side::truths),
                         truth_->images.size());
  }

  /// A metric for each IoU type, that has seen the result files of `part`.
  std::vector<MeanAveragePrecision> matched(CocoRequest const& part) {
    std::vector<MeanAveragePrecision> metrics;
    for (DetectionOptions options = options_; IouType const type : request_.iou_types) {
      options.iou_type = type;
      metrics.emplace_back(options);
    }
    score_results(*truth_, part, {metrics, {*truth_, part.results}, *annotations_, comm_});
    return metrics;
  }

  /// The metric's labels and image ids are places in the catalogs.
  CocoReport named(DetectionResult result, DetectionOptions const& options,
                   CocoRequest const& part) const {
    CocoReport report = report_of(std::move(result), options);
    report.has_quoted_ids = truth_->has_quoted_ids();
    report.source = fmt::format("{}", fmt::join(part.results, ", "));
    auto const entry = [&](Catalog const& catalog, std::int64_t place) -> CocoClass {
      return {ids_.json(catalog.entries[place].id), catalog.entries[place].name};
    };
    report.result.warnings = warnings_;
    auto const spelled = [&](std::int64_t label) { return entry(truth_->categories, label).id; };
    if (auto const reason = detection::why_no_score(report.result, spelled)) {
      std::string const type =
          request_.iou_types.size() > 1 ? fmt::format(" as {}", name_of(options.iou_type)) : "";
      report.result.warnings.push_back(fmt::format("{}{}: {}", report.source, type, *reason));
    }
    for (std::size_t i = 0; !options.class_agnostic && i < report.classes.size(); ++i) {
      report.classes[i] = entry(truth_->categories, report.result.classes[i].label);
    }
    for (std::size_t i = 0; i < report.worst_images.size(); ++i) {
      report.worst_images[i] =
          entry(truth_->images, report.result.explanation->worst_images[i].id.value());
    }
    return report;
  }

  Resolver resolver_for(Catalogs const& truth, Document const& document, Side side) const {
    return {truth, document, side,
            side == Side::truths ? BoxFormat::xywh : request_.options.box_format, wanted_};
  }

  void take_warnings(Resolver const& resolver) {
    std::ranges::move(resolver.warnings(comm_), std::back_inserter(warnings_));
  }

  /// The file's records for this rank's images.
  Records resolved(Catalogs const& truth, Document document, Side side) {
    Resolver resolver = resolver_for(truth, document, side);
    together(comm_, [&] { resolver.resolve(document.records, 0, document.first_index); });
    take_warnings(resolver);
    return to_owners(std::move(document.records), comm_);
  }

  void score_results(Catalogs const& truth, CocoRequest const& part, Scorer scorer) {
    Records all;
    for (std::uint32_t file = 0; file < part.results.size(); ++file) {
      SharedText const input = open_on_ranks(part.results[file], comm_);
      bool const alone = comm_.size() == 1 && part.results.size() == 1;
      Document document = alone ? stream(truth, input, scorer) : read_results(input);
      Records records = resolved(truth, std::move(document), Side::detections);
      if (file == 0) {
        all = std::move(records);
      } else {
        for (Record& record : records.rows) record.origin = file;
        all.append(std::array<Records const*, 1>{&records});
      }
    }

    Index differing = 0;
    together(comm_, [&] {
      ByImage detections(std::move(all), truth.images.size());
      differing = settle_repeats(detections, truth, part);
      scorer.score_rest(detections);
    });
    auto const counts = sum_by_key(comm_, {{0, differing}, {1, scorer.doubled_images()}});
    if (counts[1].count > 0) {
      warnings_.push_back(fmt::format(
          "{}: {} images have each of their detections more than once, as when a sampler repeats "
          "an image. As in pycocotools, the copies count as false positives; remove them, or give "
          "each rank's file apart",
          fmt::join(part.results, ", "), counts[1].count));
    }
    if (differing = counts[0].count; differing > 0) {
      warnings_.push_back(fmt::format(
          "{} images have different detections in several files; one copy of each was counted",
          differing));
    }
  }

  Document read_results(SharedText const& input) {
    return read_document(input, comm_, {Side::detections, wanted_, ids_, request_.progress});
  }

  /// Most files hold one image after another, and are scored as they are parsed, without ever being
  /// in memory. Returns what could not be: all of any other file.
  Document stream(Catalogs const& truth, SharedText const& input, Scorer& scorer) {
    struct ImageReturns {};
    Resolver resolver = resolver_for(truth, {.name = input.text.value().name()}, Side::detections);
    Index seen = 0;
    bool estimated = false;
    auto const progress = [&](std::string const& file, double done) {
      if (done > 0.005 && !std::exchange(estimated, true)) {
        scorer.expect(Index(double(seen) / done));
      }
      if (request_.progress) request_.progress(file, done);
    };
    auto const score = [&](Records& records, Index first) {
      resolver.resolve(records, first, std::exchange(seen, seen + records.rows.size() - first));
      if (!scorer.score_in_turn(records, true)) throw ImageReturns();
    };
    try {
      Document rest =
          read_document(input, comm_, {Side::detections, wanted_, ids_, progress, score});
      if (seen == 0) return rest;
      scorer.score_in_turn(rest.records, false);
      take_warnings(resolver);
      return rest;
    } catch (ImageReturns const&) {
      scorer.restart();
      return read_results(input);
    }
  }

  DefaultFloatingPoint mode_;
  CocoRequest const& request_;
  Wanted wanted_;
  Communicator comm_;
  IdTable ids_;
  std::vector<std::string> warnings_;
  std::optional<Catalogs> truth_;
  std::optional<ByImage> annotations_;
  DetectionOptions options_;
};

/// Compares what decides the ranks' steps before the metrics' own options are compared, and fails
/// on whatever can be known to be wrong before a file is read.
page::Destination prepare(char const* call, CocoRequest const& request, Communicator const& comm) {
  require_kokkos();
  std::string types;
  for (IouType const type : request.iou_types) types += fmt::format("{} ", name_of(type));
  agree(comm,
        fmt::format("{} of {}on {} result files (box format {}, repeats {}, {} sigmas{})", call,
                    types, request.results.size(), int(request.options.box_format),
                    int(request.repeated_images), request.options.sigmas.size(),
                    request.report.empty() ? "" : ", a report"),
        std::nullopt);
  if (request.bootstrap) detection::checked_text(*request.bootstrap);
  std::vector<std::string> inputs = request.results;
  inputs.push_back(request.ground_truth);
  return {request.report, inputs, comm};
}

/// The last folder tells apart the many files that are all called results.json.
std::string short_name(std::string const& path) {
  std::size_t const file = path.rfind('/');
  return file == path.npos || file == 0 ? path : path.substr(path.rfind('/', file - 1) + 1);
}

std::string title_of(CocoRequest const& request, std::string const& results) {
  return fmt::format("{} on {}", results, short_name(request.ground_truth));
}

}  // namespace
}  // namespace coco

std::vector<CocoReport> score_coco(CocoRequest const& request, Communicator const& comm) {
  page::Destination const page = coco::prepare("score_coco()", request, comm);
  CocoRequest own = request;
  if (!own.report.empty() && !own.options.explain) own.options.explain.emplace();
  std::vector<CocoReport> reports = coco::Evaluation(own, comm).score(comm);
  page.write([&] {
    std::size_t const files = request.results.size();
    return html_text(reports,
                     coco::title_of(request, files == 1 ? coco::short_name(request.results[0])
                                                        : fmt::format("{} result files", files)));
  });
  return reports;
}

std::vector<CocoComparison> compare_coco(CocoRequest const& request, Communicator const& comm) {
  page::Destination const page = coco::prepare("compare_coco()", request, comm);
  if (request.results.size() != 2) {
    throw InputError(
        fmt::format("a comparison takes two result files, and not {}", request.results.size()));
  }
  CocoRequest own = request;
  if (!own.bootstrap) own.bootstrap.emplace();
  std::vector<CocoComparison> comparisons = coco::Evaluation(own, comm).compare(comm);
  page.write(
      [&] { return html_text(comparisons, coco::title_of(request, "Two results compared")); });
  return comparisons;
}

}  // namespace metrikos
