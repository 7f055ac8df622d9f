find_package(GTest CONFIG REQUIRED)
find_program(METRIKOS_TEST_PYTHON NAMES python python3 REQUIRED)

# One GoogleTest program. It runs alone, on one thread and on two, and under mpiexec.
add_executable(unit_tests
  unit/ambiguity_test.cpp
  unit/checkpoint_test.cpp
  unit/collection_test.cpp
  unit/communicator_test.cpp
  unit/detection_test.cpp
  unit/exact_test.cpp
  unit/explain_test.cpp
  unit/fuzz_test.cpp
  unit/main.cpp
  unit/numbers_test.cpp
  unit/shapes_test.cpp
  unit/table_test.cpp
  unit/warnings_test.cpp
)
metrikos_configure(unit_tests)
target_link_libraries(unit_tests PRIVATE metrikos GTest::gmock)

metrikos_add_objects(test_scenes unit/scenes.cpp)
metrikos_add_objects(kernel_tests unit/device_test.cpp unit/elements_test.cpp unit/kokkos_test.cpp)
metrikos_use_kernels(kernel_tests)
target_link_libraries(kernel_tests PRIVATE GTest::gmock)
target_link_libraries(unit_tests PRIVATE test_scenes kernel_tests)

metrikos_add_objects(fuzz_targets fuzz/targets.cpp)
if(NOT METRIKOS_MPI)
  target_sources(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/comm/src/rendezvous/meeting.cpp)
endif()
metrikos_add_objects(fuzz_main fuzz/main.cpp)
target_link_libraries(fuzz_targets PUBLIC simdjson::simdjson)
target_link_libraries(unit_tests PRIVATE fuzz_targets)
if(METRIKOS_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE metrikos fuzz_main fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()

foreach(threads 1 2)
  add_test(NAME unit_${threads}_threads COMMAND unit_tests)
  set_tests_properties(unit_${threads}_threads PROPERTIES ENVIRONMENT OMP_NUM_THREADS=${threads})
endforeach()
if(METRIKOS_MPI)
  foreach(ranks 2 3)
    add_test(NAME unit_${ranks}_ranks COMMAND
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:unit_tests>
      --gtest_filter=Ranks*)
  endforeach()
endif()

# Programs are tested from outside, by pytest.
function(metrikos_add_pytest folder)
  add_test(NAME ${folder} COMMAND
    ${METRIKOS_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT
    "METRIKOS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};METRIKOS_MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

metrikos_add_pytest(cli)
metrikos_add_pytest(conformance)
if(METRIKOS_MPI)
  add_executable(scenarios ranks/scenarios.cpp)
  metrikos_configure(scenarios)
  metrikos_use_kernels(scenarios)
  target_link_libraries(scenarios PRIVATE metrikos test_scenes GTest::gmock_main)
  metrikos_add_pytest(ranks)
  set_tests_properties(ranks PROPERTIES RUN_SERIAL ON) # it has short timeouts, and picks free ports
endif()

add_test(NAME missing_backend COMMAND ${CMAKE_COMMAND}
  -S ${PROJECT_SOURCE_DIR} -B missing_backend -G ${CMAKE_GENERATOR}
  -DKokkos_DIR=${Kokkos_DIR} -DMETRIKOS_BACKEND=CUDA)
set_tests_properties(missing_backend PROPERTIES
  PASS_REGULAR_EXPRESSION "METRIKOS_BACKEND is CUDA, but the Kokkos"
  DISABLED "$<IN_LIST:CUDA,${Kokkos_DEVICES}>")
