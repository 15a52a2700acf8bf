paddock_library(common/base LINKS paddock_proto)
paddock_library(common/case DEPENDS common/base)
paddock_library(common/stats DEPENDS common/base)

# These files define macros that configure library headers, so they cannot share a unity batch.
set_source_files_properties(base/sha256.cc base/spdlog_build.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
