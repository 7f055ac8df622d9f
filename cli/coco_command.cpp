#include <fmt/format.h>

#include <metrikos/coco.hpp>
#include <metrikos/error.hpp>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "core/src/parse_number.hpp"

namespace metrikos::cli {
namespace {

struct Arguments {
  CocoRequest request;
  ExplainOptions explain_options;
  bool explain = false;
  bool per_class = false;
  bool json = false;
};

// CLI11 reads through long double, which rounds some decimals twice.
double number_in(std::string const& text, std::string_view option) {
  char* end = nullptr;
  double const value = std::strtod(text.c_str(), &end);
  if (!text.empty() && *end == '\0') return value;
  throw InputError(fmt::format("{} has \"{}\", which is not a number", option, text));
}

AreaRange area_range_in(std::string const& text, std::string_view option) {
  std::size_t const equals = text.find('=');
  std::size_t const colon = text.find(':', equals);
  if (colon == text.npos) {
    throw InputError(fmt::format("{} has \"{}\", and each must be name=low:high", option, text));
  }
  return {text.substr(0, equals), number_in(text.substr(equals + 1, colon - equals - 1), option),
          number_in(text.substr(colon + 1), option)};
}

IouType iou_type_in(std::string const& text, std::string_view option) {
  for (IouType const type : {IouType::bbox, IouType::segm, IouType::keypoints}) {
    if (text == name_of(type)) return type;
  }
  throw InputError(
      fmt::format("{} has \"{}\", and each must be bbox, segm or keypoints", option, text));
}

/// One argument with commas, so that the list cannot swallow the file names after it.
CLI::Option* as_list(CLI::Option* option) {
  return option->delimiter(',')->allow_extra_args(false)->type_name("A,B,...");
}

template <class T>
void add_parsed_list(CLI::App& command, char const* name, std::vector<T>& values,
                     T (*parse)(std::string const&, std::string_view), char const* help) {
  auto const store = [&values, name, parse](std::vector<std::string> const& texts) {
    values.clear();
    for (std::string const& text : texts) values.push_back(parse(text, name));
  };
  as_list(command.add_option_function<std::vector<std::string>>(name, store, help));
}

void add_protocol_options(CLI::App& command, CocoRequest& request) {
  DetectionOptions& options = request.options;
  add_parsed_list(command, "--iou-type", request.iou_types, iou_type_in,
                  "What is compared: any of bbox, segm and keypoints [bbox]");
  add_parsed_list(command, "--sigmas", options.sigmas, number_in,
                  "The spread of each keypoint [COCO's 17]");
  command.add_flag("--lvis", options.lvis, "Use LVIS's federated protocol");
  add_choice(command, "--box-format", options.box_format,
             {{"xywh", BoxFormat::xywh}, {"xyxy", BoxFormat::xyxy}, {"cxcywh", BoxFormat::cxcywh}},
             "The format of the detections' boxes [xywh]");
  as_list(command.add_option(
      "--max-dets", options.max_detections,
      "Caps on the detections of an image and class [1,10,100; keypoints 20; LVIS 300]"));
  add_parsed_list(command, "--iou-thresholds", options.iou_thresholds, number_in,
                  "IoU thresholds [0.5 to 0.95 in steps of 0.05]");
  add_parsed_list(command, "--recall-points", options.recall_points, number_in,
                  "Where precision is read [0 to 1 in steps of 0.01]");
  add_parsed_list(command, "--area-ranges", options.area_ranges, area_range_in,
                  "Each as name=low:high, the headline's first [all, small, medium, large]");
  as_list(command.add_option("--images", request.image_ids, "Score only these ids or file names"));
  as_list(command.add_option("--classes", request.classes, "Score only these ids or names"));
  command.add_flag("--class-agnostic", options.class_agnostic, "Score all classes as one");
}

CLI::Option* add_number(CLI::App& command, char const* name, auto& value, char const* help) {
  auto const store = [&value, name](std::string const& text) { value = number_in(text, name); };
  return command.add_option_function<std::string>(name, store, help)->type_name("X");
}

/// CLI11 would take -1 for a large seed, and 010 for 8.
template <class T>
CLI::Option* add_whole_number(CLI::App& command, char const* name, T& value, char const* help) {
  auto const store = [&value, name](std::string const& text) {
    if (auto const number = parse_number<T>(text)) return void(value = *number);
    throw InputError(fmt::format("{} has \"{}\", and must be a whole number from 0", name, text));
  };
  return command.add_option_function<std::string>(name, store, help)->type_name("N");
}

/// Returns --bootstrap, and then the options that refine it.
std::array<CLI::Option*, 3> add_bootstrap_options(CLI::App& command, BootstrapOptions& options,
                                                  char const* help) {
  return {add_whole_number(command, "--bootstrap", options.replicates, help),
          add_whole_number(command, "--seed", options.seed, "Of the resampling [0]"),
          add_number(command, "--confidence", options.confidence, "Of the intervals [0.95]")};
}

std::array<CLI::Option*, 3> add_explain_options(CLI::App& command, ExplainOptions& options) {
  return {add_number(command, "--error-iou", options.iou_threshold,
                     "The threshold at which errors are judged [0.5]"),
          add_number(command, "--background-iou", options.background_iou,
                     "Up to this overlap, a false positive is on the background [0.1]"),
          add_number(command, "--min-score", options.min_score,
                     "Of the detections in the confusion matrix and the worst images [0.25]")};
}

template <class Score>
auto with_progress(Score const& score, CocoRequest request, Communicator const& comm) {
  ProgressLine line;
  if (comm.rank() == 0) request.progress = std::bind_front(&ProgressLine::show, &line);
  return score(request, comm);
}

void print_type(CocoReport const& report, CocoRequest const& request) {
  if (request.iou_types.size() == 1) return;
  print(fmt::format("IoU type: {}\n", name_of(report.options.iou_type)));
}

void run_coco(Arguments const& arguments, Communicator const& comm) {
  std::vector<CocoReport> const reports = with_progress(score_coco, arguments.request, comm);
  if (comm.rank() != 0) return;
  for (CocoReport const& report : reports) print_warnings(report.result.warnings);
  if (arguments.json) return print(json_text(reports));
  for (CocoReport const& report : reports) {
    print_type(report, arguments.request);
    print(summary_text(report));
    if (arguments.explain) print('\n' + errors_text(report));
    if (arguments.per_class) print('\n' + class_table_text(report));
  }
}

void run_compare(Arguments const& arguments, Communicator const& comm) {
  auto const comparisons = with_progress(compare_coco, arguments.request, comm);
  if (comm.rank() != 0) return;
  for (CocoComparison const& comparison : comparisons) {
    print_warnings(comparison.first.result.warnings);
    print_warnings(comparison.second.result.warnings);
  }
  if (arguments.json) return print(json_text(comparisons));
  for (CocoComparison const& comparison : comparisons) {
    print_type(comparison.first, arguments.request);
    print(summary_text(comparison) + '\n' + class_table_text(comparison));
  }
}

void add_truth(CLI::App& command, CocoRequest& request) {
  command.add_option("ground_truth", request.ground_truth, "A COCO annotation file")->required();
}

}  // namespace

void add_coco(CLI::App& app) {
  auto const arguments = std::make_shared<Arguments>();
  CocoRequest& request = arguments->request;
  CLI::App& command = *app.add_subcommand("coco", "Score detections by the COCO protocol");
  add_truth(command, request);
  command.add_option("results", request.results, "Lists, JSON Lines or COCO files; - for a pipe")
      ->required();
  add_protocol_options(command, request);
  add_choice(command, "--repeated-images", request.repeated_images,
             {{"repeat", RepeatedImages::repeat}, {"split", RepeatedImages::split}},
             "Where files differ on an image: count one copy, or all their detections");
  command.add_flag("--per-class", arguments->per_class, "Also print a table of the classes");
  auto* json = command.add_flag("--json", arguments->json, "Print one JSON object");
  command
      .add_flag("--curves", request.options.curves, "Add the precision, recall and score arrays")
      ->needs(json);
  add_report(command, request.report);
  command.add_flag("--explain", arguments->explain, "Also give the AP lost to each kind of error");
  auto const details = add_explain_options(command, arguments->explain_options);
  auto const [bootstrap, seed, confidence] =
      add_bootstrap_options(command, request.bootstrap.emplace(),
                            "Give confidence intervals, from this many resamplings of the images");
  seed->needs(bootstrap);
  confidence->needs(bootstrap);
  run_on_ranks(command, [arguments, details, resamples = bootstrap](Communicator const& comm) {
    CocoRequest& own = arguments->request;
    if (resamples->empty()) own.bootstrap.reset();
    if (arguments->explain || !own.report.empty()) own.options.explain = arguments->explain_options;
    for (CLI::Option const* detail : details) {
      if (detail->empty() || own.options.explain) continue;
      throw InputError(detail->get_name() + " needs --explain or --report");
    }
    run_coco(*arguments, comm);
  });
}

void add_compare(CLI::App& app) {
  auto const arguments = std::make_shared<Arguments>();
  CocoRequest& request = arguments->request;
  request.results.resize(2);
  CLI::App& command =
      *app.add_subcommand("compare", "Tell whether one detector is really better than another");
  add_truth(command, request);
  command.add_option("A", request.results[0], "The results to compare with")->required();
  command.add_option("B", request.results[1], "Differences are these less A")->required();
  add_protocol_options(command, request);
  add_bootstrap_options(command, request.bootstrap.emplace(), "Resamplings of the images [1000]");
  command.add_flag("--json", arguments->json, "Print one JSON object");
  add_report(command, request.report);
  run_on_ranks(command, [arguments](Communicator const& comm) { run_compare(*arguments, comm); });
}

}  // namespace metrikos::cli
