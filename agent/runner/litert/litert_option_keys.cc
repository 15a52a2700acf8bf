#include "agent/runner/litert/litert_option_keys.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "agent/runner/core/accelerator_options.h"
#include "agent/runner/litert/litert_api.h"

namespace paddock::runner::litert {
namespace {

// The keys that the parsers in LiteRT's litert/c/options accept.
constexpr std::string_view kGpuOptionKeys =
    "allow_src_quantized_fc_conv_ops backend benchmark_mode buffer_storage_tensor_patterns "
    "buffer_storage_type cache_only_compiled_programs convert_weights_on_gpu "
    "debug_delegate_partition debug_first_delegate_node_index debug_last_delegate_node_index "
    "disable_shader_optimization enable_constant_tensors_sharing enable_fast_tuning "
    "enable_infinite_float_capping enable_metal_residency_set enable_op_profiling "
    "enable_op_profiling_detailed_report external_tensor_patterns external_tensors_mode "
    "hint_fully_delegated_to_single_delegate hint_waiting_for_completion kernel_batch_size "
    "madvise_original_shared_tensors model_cache_key num_steps_of_command_buffer_preparations "
    "num_threads_to_compile num_threads_to_upload partition_only precision prefer_texture_weights "
    "preferred_device_substr priority program_cache_fd serialization_dir "
    "serialize_external_tensors serialize_program_cache shared_tensor_maps use_ir_model "
    "use_metal_argument_buffers wait_for_weights_conversion_complete wait_type weight_cache_fd";

struct NpuVendor {
  std::string_view name;
  std::string_view option_keys;
};

constexpr std::array kNpuVendors = {
    NpuVendor{"ArmVulkanML", "dump_op_timings enable_just_in_time float_fallback"},
    NpuVendor{"google_tensor",
              "dump_op_timings enable_dynamic_range_quantization enable_four_bit_compilation "
              "enable_large_model_support extra_options extra_options_path float_truncation_type "
              "int64_to_int32_truncation op_filters_proto output_dir performance_mode "
              "sharding_intensity"},
    NpuVendor{"intel_openvino",
              "configs_map. dump_ovir_dir enable_weight_sharing graph. performance_mode"},
    NpuVendor{"mediatek",
              "aot_compilation_options boost_hint disable_dla_dir_removal "
              "gemma_compiler_optimizations l1_cache_optimizations mediatek_dla_dir "
              "neron_sdk_version optimization_hint option_bundle option_bundle_decode "
              "option_bundle_prefill performance_mode use_get_supported_operations"},
    NpuVendor{"qualcomm",
              "custom_op_package dlc_dir dsp_encoding dsp_pd_session dsp_perf_ctrl_mode "
              "dsp_performance_mode dsp_skel_dir dump_tensor_ids enable_just_in_time "
              "enable_weight_sharing graph_io_tensor_mem_type graph_priority graph_transform "
              "htp_context_init_acceleration htp_device_id htp_dlbc htp_dlbc_weights "
              "htp_file_read_memory_budget_mb htp_p_point htp_pd_session htp_perf_ctrl_mode "
              "htp_performance_mode htp_weight_sharing_channel_tile_size ir_json_dir log_level "
              "lpai_client_perf_type lpai_core_affinity_type lpai_core_selection lpai_fps "
              "lpai_ftrt_ratio lpai_prepare_config lpai_target num_hvx_threads op_name_format "
              "optimization_level profiling qnn_backend qnn_lib_dir saver_output_dir "
              "schematic_dir tensor_dump_dir use_conv_hmx use_fold_relu use_htp_preference "
              "use_int64_bias_as_int32 use_qint16_as_quint16 vtcm_size"},
    NpuVendor{"samsung", "enable_large_model_support samsung_soc_model"},
};

// The GPU and NPU keys by type, without the vendor. Each has a space on both sides. precision and
// benchmark_mode have their own checks.
constexpr std::string_view kBooleanOptionKeys =
    " allow_src_quantized_fc_conv_ops cache_only_compiled_programs convert_weights_on_gpu "
    "debug_delegate_partition disable_dla_dir_removal disable_shader_optimization dump_op_timings "
    "enable_constant_tensors_sharing enable_dynamic_range_quantization enable_fast_tuning "
    "enable_four_bit_compilation enable_infinite_float_capping enable_just_in_time "
    "enable_large_model_support enable_metal_residency_set enable_op_profiling "
    "enable_op_profiling_detailed_report enable_weight_sharing external_tensors_mode "
    "float_fallback gemma_compiler_optimizations hint_fully_delegated_to_single_delegate "
    "hint_waiting_for_completion htp_context_init_acceleration htp_dlbc htp_dlbc_weights "
    "int64_to_int32_truncation l1_cache_optimizations madvise_original_shared_tensors "
    "partition_only prefer_texture_weights serialize_external_tensors serialize_program_cache "
    "use_conv_hmx use_fold_relu use_get_supported_operations use_htp_preference "
    "use_int64_bias_as_int32 use_ir_model use_metal_argument_buffers use_qint16_as_quint16 "
    "wait_for_weights_conversion_complete ";
constexpr std::string_view kIntegerOptionKeys =
    " backend boost_hint buffer_storage_type debug_first_delegate_node_index "
    "debug_last_delegate_node_index dsp_encoding dsp_pd_session dsp_perf_ctrl_mode "
    "dsp_performance_mode float_truncation_type graph_io_tensor_mem_type graph_priority "
    "htp_device_id htp_file_read_memory_budget_mb htp_p_point htp_pd_session htp_perf_ctrl_mode "
    "htp_performance_mode htp_weight_sharing_channel_tile_size kernel_batch_size log_level "
    "lpai_client_perf_type lpai_core_affinity_type lpai_core_selection lpai_fps lpai_ftrt_ratio "
    "lpai_target neron_sdk_version num_hvx_threads num_steps_of_command_buffer_preparations "
    "num_threads_to_compile num_threads_to_upload op_name_format optimization_hint "
    "optimization_level performance_mode priority profiling program_cache_fd qnn_backend "
    "sharding_intensity shared_tensor_maps vtcm_size wait_type weight_cache_fd ";

// LiteRT discards every option of a section, including benchmark_mode, if one has the wrong type.
void CheckOptionType(const std::string& key, const std::string& value) {
  if (key.starts_with('+')) return;
  const std::string entry = " " + key.substr(key.find('.') + 1) + " ";  // npos + 1 is 0.
  const char* const value_end = value.data() + value.size();
  int64_t number = 0;
  const auto parsed = std::from_chars(value.data(), value_end, number);
  const bool is_integer = parsed.ec == std::errc() && parsed.ptr == value_end;
  const bool is_boolean = value == "true" || value == "false";
  const char* expected = nullptr;
  if (!is_boolean && kBooleanOptionKeys.find(entry) != std::string_view::npos) {
    expected = "true or false";
  } else if (!is_integer && kIntegerOptionKeys.find(entry) != std::string_view::npos) {
    expected = "an integer (for an enum, the value of LiteRT's constant)";
  }
  if (expected == nullptr) return;
  throw std::runtime_error("--accelerator-option: " + key + " must be " + expected + ", not '" +
                           value + "'");
}

void CheckNpuOption(const std::string& key, const std::string& value) {
  const size_t dot_index = key.find('.');
  if (dot_index != std::string::npos && key.starts_with('+')) return;
  const auto* vendor = std::find_if(kNpuVendors.begin(), kNpuVendors.end(), [&](const auto& each) {
    return dot_index != std::string::npos && each.name == key.substr(0, dot_index);
  });
  if (vendor == kNpuVendors.end()) {
    std::string message = "--accelerator-option: the npu option '" + key +
                          "' must have the form VENDOR.KEY. Valid vendors:";
    for (const NpuVendor& each : kNpuVendors) message += " " + std::string(each.name);
    throw std::runtime_error(message);
  }
  const std::string prefix = key.substr(0, dot_index + 1);
  std::string known_keys = prefix;
  for (const char c : vendor->option_keys)
    known_keys += c == ' ' ? " " + prefix : std::string(1, c);
  ValidateOptionKeys("LiteRT's npu", known_keys, {"npu", "", "", {{key, value}}});
}

}  // namespace

Accelerator ValidateOptions(int hardware, const Accelerator& accelerator) {
  if (hardware != kCpuAccelerator) {
    for (const auto& [key, value] : accelerator.options) CheckOptionType(key, value);
  }
  if (hardware == kGpuAccelerator) {
    return ValidateOptionKeys("LiteRT's gpu", kGpuOptionKeys, accelerator);
  }
  Accelerator validated = accelerator;
  if (hardware != kNpuAccelerator) return validated;
  for (auto& [key, value] : validated.options) {
    CheckNpuOption(key, value);
    if (key.starts_with('+')) key.erase(0, 1);
  }
  return validated;
}

}  // namespace paddock::runner::litert
