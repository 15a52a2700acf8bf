// The keys that ValidateOptionKeys accepts for each provider.
#pragma once

#include <string_view>

namespace paddock::runner::ort {

// From onnxruntime-qnn 2.9.
inline constexpr std::string_view kQnnOptionKeys =
    "backend_path backend_type device_id disable_file_mapped_weights "
    "disable_htp_advanced_activation_fusion dump_json_qnn_graph dump_qnn_ep_input_graph "
    "dump_qnn_ep_input_graph_dir dump_qnn_ir_dlc dump_qnn_ir_dlc_dir "
    "enable_block_quant_weight_optimization enable_dx12_shared_memory_allocator "
    "enable_framework_op_trace enable_htp_cross_device_prepare enable_htp_fp16_clamp_overflow "
    "enable_htp_fp16_precision enable_htp_graph_splitting enable_htp_matmul_lut "
    "enable_htp_monolithic_lstm enable_htp_predication enable_htp_prepare_and_load "
    "enable_htp_prepare_only enable_htp_shared_memory_allocator enable_htp_spill_fill_buffer "
    "enable_vtcm_backup_buffer_sharing extended_udma force_symmetric_uint16_on_matmul "
    "framework_op_trace_dir genie_log_level htp_arch htp_bf16_enable "
    "htp_context_init_acceleration htp_graph_finalization_optimization_mode "
    "htp_graph_splitting_num_prepare_threads htp_num_cores htp_performance_mode "
    "htp_reused_io_limit_mb htp_share_resource_optimization json_qnn_graph_dir kvcache_rewind "
    "num_graph_prepare_threads offload_graph_io_quantization op_affinity op_packages "
    "profiling_file_path profiling_level qnn_context_priority qnn_ir_backend_path qnn_saver_path "
    "rpc_control_latency skip_backend_op_validation skip_qnn_version_check soc_model "
    "use_native_matmul vtcm_mb";

// From onnxruntime-ep-webgpu 0.6, except the keys whose value is an address.
inline constexpr std::string_view kWebGpuOptionKeys =
    "adapterIndex dawnBackendType defaultBufferCacheMode deviceId disableFeatures enableFeatures "
    "enableGraphCapture enableInt64 enableMatmulFp32Accumulation enablePIXCapture "
    "enableRobustness forceCpuNodeNames kvCacheQuantizationBits maxNumPendingDispatches "
    "maxStorageBufferBindingSize maxStorageBuffersPerShaderStage multiRotaryCacheConcatOffset "
    "powerPreference preferredLayout preserveDevice queryResolveBufferCacheMode "
    "sessionBufferPoolGenerations storageBufferCacheMode uniformBufferCacheMode validationMode "
    "weightLoadAcceleration";

}  // namespace paddock::runner::ort
