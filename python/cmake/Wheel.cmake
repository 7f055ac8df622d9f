# A wheel carries the command, and the libraries that a system is unlikely to have. They keep their
# names: with a renamed libgomp, a process would have a second team of threads beside torch's.
#
# An installer may put programs and packages anywhere, so each gets the libraries at a known place.
set(programs metrikos_cli)
if(METRIKOS_MPI)
  list(APPEND programs metrikos-mpi)
endif()
install(TARGETS ${programs} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../lib/metrikos)
set_target_properties(metrikos_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
foreach(target metrikos_python ${programs})
  # Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(CODE "set(folders \"${SKBUILD_PLATLIB_DIR}/metrikos/lib\" \"${SKBUILD_DATA_DIR}/lib/metrikos\")"
  COMPONENT python)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:metrikos_cli>
    RESOLVED_DEPENDENCIES_VAR libraries
    PRE_INCLUDE_REGEXES "kokkos|^lib(fmt|simdjson|gomp)[.]" PRE_EXCLUDE_REGEXES ".")
  foreach(folder IN LISTS folders)
    file(MAKE_DIRECTORY ${folder})
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE ${library} ${folder}/${name})
    endforeach()
  endforeach()
]] COMPONENT python)
include(${CMAKE_CURRENT_LIST_DIR}/Licences.cmake)
