// Exports the test delegate as XNNPACK, with the option $MOCK_OPTION set to $MOCK_VALUE. The
// library depends on the pack's TensorFlow Lite, so dlsym also finds that library's symbols in it.
#include <tensorflow/lite/delegates/external/external_delegate_interface.h>

#include <array>
#include <cstdint>
#include <cstdlib>

extern "C" {

struct MockXnnpackOptions {
  std::array<int32_t, 16> fields;
};

MockXnnpackOptions TfLiteXNNPackDelegateOptionsDefault() { return {}; }

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const MockXnnpackOptions* /*options*/) {
  const char* key = std::getenv("MOCK_OPTION");
  const char* value = std::getenv("MOCK_VALUE");
  return tflite_plugin_create_delegate(&key, &value, key == nullptr ? 0 : 1, nullptr);
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  tflite_plugin_destroy_delegate(delegate);
}

}  // extern "C"
