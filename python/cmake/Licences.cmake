# Copies into a wheel the licences of the code that it bundles, from the packages that supplied it.
set(licence_folder ${SKBUILD_PLATLIB_DIR}/metrikos/licenses)

# Looks where distributions and pip keep licences, in each folder above `start`.
function(metrikos_bundle_licence name start)
  set(texts "")
  while(NOT texts AND start MATCHES "/.")
    cmake_path(GET start PARENT_PATH start)
    file(GLOB texts LIST_DIRECTORIES false ${start}/share/doc/*${name}*/copyright
      ${start}/share/licenses/*${name}*/* ${start}/${name}-*.dist-info/licenses/*)
  endwhile()
  if(NOT texts)
    message(WARNING "The licence of ${name} was not found. Add it before passing the wheel on.")
  endif()
  foreach(text IN LISTS texts)
    install(FILES ${text} DESTINATION ${licence_folder}/${name} COMPONENT python)
    # Debian's files give the common licences by reference.
    file(READ ${text} content)
    string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[0-9]" common "${content}")
    install(FILES ${common} DESTINATION ${licence_folder}/${name} COMPONENT python OPTIONAL)
  endforeach()
endfunction()

foreach(package CLI11 fmt Kokkos nanobind simdjson)
  string(TOLOWER ${package} name)
  metrikos_bundle_licence(${name} ${${package}_DIR})
endforeach()
if(OPENMP IN_LIST Kokkos_DEVICES AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  metrikos_bundle_licence(libgomp ${CMAKE_CXX_COMPILER})
endif()
# nanobind bundles this library, whose licence is at the head of its source.
install(FILES ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h
  DESTINATION ${licence_folder}/robin_map COMPONENT python OPTIONAL)
