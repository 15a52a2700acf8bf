# The dashboard is served from lib/paddock/web, which also contains Debian's copy of Chart.js.
file(GLOB pages CONFIGURE_DEPENDS *.html *.css *.js *.svg)
set(copies)
foreach(page IN LISTS pages ITEMS /usr/share/javascript/chart.js/chart.min.js)
  cmake_path(GET page FILENAME name)
  add_custom_command(OUTPUT ${PADDOCK_LIB_DIR}/web/${name} DEPENDS ${page}
    COMMAND ${CMAKE_COMMAND} -E copy ${page} ${PADDOCK_LIB_DIR}/web/${name})
  list(APPEND copies ${PADDOCK_LIB_DIR}/web/${name})
endforeach()
add_custom_target(web DEPENDS ${copies})
add_dependencies(paddockd web)
