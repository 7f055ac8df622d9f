#include "io/src/page/page.hpp"

#include <fmt/format.h>

#include <metrikos/build_info.hpp>
#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "core/src/whole_file.hpp"
#include "io/src/same_file.hpp"

namespace metrikos::page {
namespace {

std::string as_text(std::string_view text) {
  std::string out;
  for (char const byte : text) {
    out += byte == '<' ? "&lt;" : byte == '&' ? "&amp;" : std::string_view(&byte, 1);
  }
  return out;
}

/// Nothing but a "<" can end a script or start a comment in it, and JSON has it only in strings.
std::string as_script_data(std::string_view json) {
  std::string out;
  for (char const byte : json) out += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
  return out;
}

}  // namespace

std::string html(std::string_view title, std::string_view plain_text, std::string_view data,
                 std::string_view script) {
  return fmt::format(fmt::runtime(frame_html), fmt::arg("title", as_text(title)),
                     fmt::arg("version", version()), fmt::arg("style", style_css),
                     fmt::arg("plain_text", as_text(plain_text)),
                     fmt::arg("data", as_script_data(data)), fmt::arg("widgets", widgets_js),
                     fmt::arg("script", script));
}

Destination::Destination(std::string path, std::vector<std::string> const& others,
                         Communicator comm)
    : path_(std::move(path)), comm_(std::move(comm)) {
  if (path_.empty()) return;
  together(comm_, [&] {
    if (comm_.rank() != 0) return;
    if (is_among(path_, others)) {
      throw InputError(fmt::format("{}: the report would replace a file that the run uses", path_));
    }
    WholeFile const trial(path_);
  });
}

void Destination::write(std::function<std::string()> const& text) const {
  if (path_.empty()) return;
  together(comm_, [&] {
    if (comm_.rank() != 0) return;
    std::string const page = text();
    WholeFile file(path_);
    file.write(std::as_bytes(std::span(page)));
    file.commit();
  });
}

}  // namespace metrikos::page
