// A LiteRT and a TensorFlow Lite that only report the version in $MOCK_VERSION.
#include <cstdlib>

extern "C" {

const char* TfLiteVersion() { return std::getenv("MOCK_VERSION"); }

int LiteRtCreateEnvironment() { return 1; }

#ifdef MOCK_HAS_ABI_VERSION
int LiteRtGetRuntimeAbiVersion(const char** version) {
  *version = std::getenv("MOCK_VERSION");
  return 0;
}
#endif

}  // extern "C"
