#include <algorithm>
#include <cmath>
#include <ranges>

#include <metrikos/evaluate.hpp>

#include "io/src/json/writer.hpp"
#include "io/src/page/page.hpp"

namespace metrikos {
namespace {

using json::Members;

/// Drops the points that would not show, and keeps both ends of every jump.
std::string thinned(std::span<double const> x, std::span<double const> y, double resolution) {
  std::vector<double> points;
  for (std::size_t i = 0, kept = 0; i < x.size() && !std::isnan(x[i] + y[i]); ++i) {
    if (i > 0 && i + 1 < x.size() && std::abs(x[i + 1] - x[kept]) < resolution &&
        std::abs(y[i + 1] - y[kept]) < resolution) {
      continue;
    }
    points.insert(points.end(), {x[i], y[i]});
    kept = i;
  }
  return fmt::format("[{:.4g}]", fmt::join(points, ","));
}

std::string curves_of(Values const& x, Values const& y, Values const& offsets) {
  std::size_t const count = offsets.data.size() - 1;
  return json::list(std::views::iota(std::size_t{0}, count), [&](std::size_t series) {
    auto const first = std::size_t(offsets.data[series]);
    auto const size = std::size_t(offsets.data[series + 1]) - first;
    return thinned({x.data.data() + first, size}, {y.data.data() + first, size},
                   count <= 32 ? 0.002 : 0.02);
  });
}

std::string cells_of(Values const& matrix) {
  std::vector<std::string> cells;
  for (std::size_t i = 0, size = matrix.shape[1]; i < matrix.data.size(); ++i) {
    if (matrix.data[i] == 0) continue;
    cells.push_back(fmt::format("[{},{},{}]", i / size, i % size, json::number(matrix.data[i])));
  }
  return fmt::format("[{}]", fmt::join(cells, ","));
}

std::string numbers_of(Values const& values) { return json::list(values.data, json::number); }

/// Adds what the page shows of one metric.
void add_panels(std::span<Results::Entry const> parts, std::vector<std::string>& panels) {
  auto const& [label, first_part, values] = parts[0];
  auto const panel = [](char const* kind, std::string const& name) {
    return std::move(Members().text("kind", kind).text("name", name));
  };
  bool const is_matrix = label.starts_with("confusion_matrix") && values.shape.size() >= 2;
  if (parts.back().part == "offsets") {
    bool const roc = first_part == "fpr";
    panels.push_back(panel(roc ? "roc" : "pr_curve", label)
                         .raw("series", curves_of(parts[roc ? 0 : 1].values,
                                                  parts[roc ? 1 : 0].values, parts.back().values))
                         .object());
  } else if (first_part == "confidence" && values.shape.size() == 1) {
    Members members = panel("reliability", label);
    for (auto const& part : parts) members.raw(part.part, numbers_of(part.values));
    panels.push_back(members.object());
  } else if (is_matrix && values.shape.size() == 2) {
    panels.push_back(panel("matrix", label)
                         .count("classes", values.shape[0])
                         .raw("cells", cells_of(values))
                         .object());
  } else if (is_matrix && values.shape.size() == 3 && values.shape[2] == 2) {
    panels.push_back(panel("label_matrices", label).raw("values", numbers_of(values)).object());
  } else {
    constexpr std::size_t most_shown = 1 << 16;
    for (auto const& part : parts) {
      panels.push_back(panel(part.values.shape.empty() ? "number" : "array", part.name())
                           .raw("shape", fmt::format("{}", part.values.shape))
                           .raw("values", part.values.data.size() > most_shown
                                              ? "null"
                                              : numbers_of(part.values))
                           .object());
    }
  }
}

}  // namespace

std::string html_text(Results const& results, std::string const& title,
                      std::vector<std::string> const& notes) {
  std::vector<std::string> remarks = results.warnings;
  remarks.insert(remarks.end(), notes.begin(), notes.end());
  std::vector<std::string> panels;
  for (auto first = results.entries.begin(); first != results.entries.end();) {
    auto const end = std::find_if(first, results.entries.end(),
                                  [&](auto const& entry) { return entry.metric != first->metric; });
    add_panels({first, end}, panels);
    first = end;
  }
  std::string const data = Members()
                               .count("samples", results.coverage.samples)
                               .raw("notes", json::list(remarks, json::quoted))
                               .raw("panels", fmt::format("[{}]", fmt::join(panels, ",\n")))
                               .object();
  return page::html(title, summary_text(results), data, page::evaluation_js);
}

}  // namespace metrikos
