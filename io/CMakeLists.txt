target_sources(metrikos_host PRIVATE
  src/coco/by_image.cpp
  src/coco/catalog.cpp
  src/coco/choices.cpp
  src/coco/document.cpp
  src/coco/evaluation.cpp
  src/coco/extracts.cpp
  src/coco/id_reader.cpp
  src/coco/ids.cpp
  src/coco/metric_input.cpp
  src/coco/record_parser.cpp
  src/coco/records.cpp
  src/coco/repeats.cpp
  src/coco/report.cpp
  src/coco/report_json.cpp
  src/coco/report_page.cpp
  src/coco/resolver.cpp
  src/coco/scorer.cpp
  src/coco/shape_parser.cpp
  src/decimals.cpp
  src/eval/arrays.cpp
  src/eval/columns.cpp
  src/eval/csv.cpp
  src/eval/evaluate.cpp
  src/eval/npy.cpp
  src/eval/piece.cpp
  src/eval/plots.cpp
  src/eval/report.cpp
  src/eval/report_page.cpp
  src/json/cursor.cpp
  src/json/list.cpp
  src/json/numbers.cpp
  src/json/values.cpp
  src/page/page.cpp
  src/text.cpp
)

# The files of the report pages become strings of the library.
foreach(asset frame.html style.css widgets.js detection.js evaluation.js)
  string(MAKE_C_IDENTIFIER ${asset} variable)
  file(READ src/page/${asset} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/page/${asset})
endforeach()
configure_file(src/page/assets.cpp.in assets.cpp @ONLY)
target_sources(metrikos_host PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
