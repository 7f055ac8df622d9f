set(metrikos_layers core comm metrics io)
list(TRANSFORM metrikos_layers REPLACE ".+" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/\\0/include>"
  OUTPUT_VARIABLE metrikos_include_dirs)

# These follow the user's flags, and so override them. Exact sums need every operation rounded as it
# is written, and a fused multiply-add changes borderline matches.
if(CMAKE_CXX_COMPILER_ID STREQUAL NVHPC)
  set(metrikos_ieee_flags -Kieee -Mnofma -Mnofprelaxed)
else()
  # Without traps, loops with conditions vectorise.
  set(metrikos_ieee_flags -fno-fast-math -ffp-contract=off -fno-trapping-math)
  if(CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
    list(PREPEND metrikos_ieee_flags -fp-model=precise)
  endif()
endif()

# What every target of the project shares.
function(metrikos_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC ${metrikos_include_dirs} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra ${metrikos_ieee_flags})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Or it leaves out the constructors that only functions with target_clones call.
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -mno-constructor-aliases")
  endif()
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# For a target whose sources launch kernels.
function(metrikos_use_kernels target)
  target_link_libraries(${target} PRIVATE Kokkos::kokkos)
  target_compile_definitions(${target} PRIVATE METRIKOS_BACKEND_${METRIKOS_BACKEND})
  if(METRIKOS_BACKEND STREQUAL CUDA AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE --fmad=false --ftz=false --prec-div=true --prec-sqrt=true)
    if(fmt_VERSION VERSION_LESS 11) # nvcc cannot run its compile-time checks
      target_compile_definitions(${target} PRIVATE FMT_CONSTEVAL= FMT_USE_CONSTEXPR=1)
    endif()
  endif()
endfunction()

function(metrikos_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  metrikos_configure(${target})
  # The same objects go into programs, shared libraries and the Python module.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# The whole of Metrikos, with `world` as the objects that do or do not call MPI.
function(metrikos_add_library target kind world)
  add_library(${target} ${kind}
    $<TARGET_OBJECTS:metrikos_host> $<TARGET_OBJECTS:metrikos_kernels> $<TARGET_OBJECTS:${world}>)
  metrikos_configure(${target})
  target_link_libraries(${target} PRIVATE Kokkos::kokkos simdjson::simdjson Threads::Threads)
endfunction()

# An installed file finds Metrikos' libraries from its own folder, so that the prefix can move.
function(metrikos_set_rpath target folder)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH libraries ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${target} PROPERTIES
      INSTALL_RPATH "$ORIGIN/${libraries};${CMAKE_INSTALL_RPATH}")
  endif()
  if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

function(metrikos_install_program target)
  metrikos_set_rpath(${target} ${CMAKE_INSTALL_FULL_BINDIR})
  install(TARGETS ${target} COMPONENT cli)
endfunction()

# Before 1.0, each minor version may change the interface.
function(metrikos_install_library target)
  metrikos_set_rpath(${target} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS ${target} EXPORT MetrikosTargets
    LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
    ARCHIVE COMPONENT development
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()
