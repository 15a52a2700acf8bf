#include "agent/runner/tflite/tflite_kernels.h"

#include <string_view>

#include "agent/runner/tflite/tflite_types.h"

namespace paddock::runner {

RuntimeIdentity AddKernelDescription(RuntimeIdentity identity, std::optional<bool> uses_xnnpack,
                                     const Accelerator& accelerator) {
  if (uses_xnnpack == true) {
    identity.build += ", XNNPACK";
  } else if (uses_xnnpack == false && !accelerator.is_requested()) {
    identity.kernel_note.insert(0, identity.kernel_note.empty() ? "no XNNPACK" : "no XNNPACK, ");
  }
  return identity;
}

DefaultXnnpack::DefaultXnnpack()
    : observer_{.data_ = this, .flags = kTfLiteDelegateFlagsAllowDynamicTensors} {
  observer_.Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
    static_cast<DefaultXnnpack*>(self->data_)->subgraphs_[context] = *context;
    return kTfLiteOk;
  };
}

bool DefaultXnnpack::CreateXnnpackDelegate(const SharedLibrary& library, int thread_count) {
  if (!library.Has("TfLiteXNNPackDelegateCreate")) return false;
  xnnpack_ = CreateDelegate(
      library, {.model_path = "",
                .threads = thread_count,
                .accelerator = {.name = "xnnpack", .library = "", .device = "", .options = {}}});
  return true;
}

std::vector<TfLiteDelegate*> DefaultXnnpack::AppendDelegates(
    std::vector<TfLiteDelegate*> delegates) {
  subgraphs_.clear();
  delegates.push_back(&observer_);
  if (is_enabled_) delegates.push_back(xnnpack_.handle.get());
  return delegates;
}

bool DefaultXnnpack::IsInExecutionPlan() const {
  for (const auto& [context, functions] : subgraphs_) {
    TfLiteIntArray* plan = nullptr;
    if (functions.GetExecutionPlan(context, &plan) != kTfLiteOk) continue;
    for (const int index : tflite::GetElements(plan)) {
      TfLiteNode* node = nullptr;
      TfLiteRegistration* registration = nullptr;
      if (functions.GetNodeAndRegistration(context, index, &node, &registration) == kTfLiteOk &&
          node->delegate != nullptr && registration->custom_name != nullptr &&
          std::string_view(registration->custom_name) == "TfLiteXNNPackDelegate") {
        return true;
      }
    }
  }
  return false;
}

}  // namespace paddock::runner
