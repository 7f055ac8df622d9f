target_sources(metrikos_host PRIVATE
  src/array.cpp
  src/block_file.cpp
  src/exact.cpp
  src/staging.cpp
  src/totals.cpp
  src/whole_file.cpp
)
target_sources(metrikos_kernels PRIVATE
  src/buffer.cpp
  src/concatenate.cpp
  src/cores.cpp
  src/floating_point.cpp
  src/runtime.cpp
  src/state.cpp
  src/streams.cpp
)
