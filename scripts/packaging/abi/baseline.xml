<abi-corpus version='2.1' architecture='elf-amd-x86_64'>
  <elf-variable-symbols>
    <elf-symbol name='export_ptxvm_arg_bf16' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_arg_f16' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_array_from_dlpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_array_to_dlpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_diff' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_open_memory' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_visit' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_write_cfg' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_write_image' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_artifact_write_sass' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_copy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_copy_2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_fill' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_get_range' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_view' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_buffer_write' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_cache_clear' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_cache_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_cache_list' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_get_attachment' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_get_fault' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_get_memory' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_context_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_device_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_device_get_attribute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_device_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_device_get_symbol' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_dtype_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_dtype_size' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_elements_compare' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_get_elapsed' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_record' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_event_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_compile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_get_attribute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_get_occupancy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_launch' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_measure' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_function_set_attribute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_graph_launch' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_graph_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_image_compile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_image_compile_file' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_image_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_image_link' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_image_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_last_error' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_map' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_map_get_result' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_map_many' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_compile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_get_function' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_get_global' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_load_file' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_load_image' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_reload' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_module_reload_keeping_globals' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_permute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_reduce' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_reduce_get_result' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_begin' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_end' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_format' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_get_findings' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_get_profile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_report_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_get_buffer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_get_context' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_launch' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_malloc' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_malloc_kind' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_memcpy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_memset' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_reset' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_set_device' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_runtime_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_set_allocator' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_set_log_callback' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_shutdown' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_source_get_fingerprint' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_status_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_add_callback' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_adopt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_begin_capture' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_end_capture' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_get_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_stream_wait' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_transpose' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_tune_find' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_tune_outcome_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_tune_search' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='export_ptxvm_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='probe.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='2' type-id='a84c031d' size-in-bits='12288' id='d7b45b25'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
      <subrange length='96' type-id='f0981eeb' id='1df62250'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='16384' id='41bf80f3'>
      <subrange length='2048' type-id='f0981eeb' id='e5323efb'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='256' id='16dc656a'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='4096' id='9b924fd5'>
      <subrange length='512' type-id='f0981eeb' id='c11630dd'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='ptxvm_arg_kind' id='486b912d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_ARG_BUFFER' value='1'/>
      <enumerator name='PTXVM_ARG_POINTER' value='2'/>
      <enumerator name='PTXVM_ARG_INTEGER' value='3'/>
      <enumerator name='PTXVM_ARG_FLOAT' value='4'/>
      <enumerator name='PTXVM_ARG_BYTES' value='5'/>
    </enum-decl>
    <enum-decl name='ptxvm_dtype' id='1cb66c62'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_DTYPE_NONE' value='0'/>
      <enumerator name='PTXVM_DTYPE_BOOL' value='1'/>
      <enumerator name='PTXVM_DTYPE_I8' value='2'/>
      <enumerator name='PTXVM_DTYPE_U8' value='3'/>
      <enumerator name='PTXVM_DTYPE_I16' value='4'/>
      <enumerator name='PTXVM_DTYPE_U16' value='5'/>
      <enumerator name='PTXVM_DTYPE_I32' value='6'/>
      <enumerator name='PTXVM_DTYPE_U32' value='7'/>
      <enumerator name='PTXVM_DTYPE_I64' value='8'/>
      <enumerator name='PTXVM_DTYPE_U64' value='9'/>
      <enumerator name='PTXVM_DTYPE_F16' value='10'/>
      <enumerator name='PTXVM_DTYPE_BF16' value='11'/>
      <enumerator name='PTXVM_DTYPE_F32' value='12'/>
      <enumerator name='PTXVM_DTYPE_F64' value='13'/>
      <enumerator name='PTXVM_DTYPE_C64' value='14'/>
      <enumerator name='PTXVM_DTYPE_C128' value='15'/>
    </enum-decl>
    <enum-decl name='ptxvm_finding_kind' id='089708ee'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_FINDING_OUT_OF_BOUNDS' value='1'/>
      <enumerator name='PTXVM_FINDING_MISALIGNED' value='2'/>
      <enumerator name='PTXVM_FINDING_USE_AFTER_FREE' value='3'/>
      <enumerator name='PTXVM_FINDING_INVALID_FREE' value='4'/>
      <enumerator name='PTXVM_FINDING_LEAK' value='5'/>
      <enumerator name='PTXVM_FINDING_UNINITIALIZED_READ' value='6'/>
      <enumerator name='PTXVM_FINDING_RACE' value='7'/>
      <enumerator name='PTXVM_FINDING_BARRIER_DIVERGENCE' value='8'/>
      <enumerator name='PTXVM_FINDING_WARP_MASK' value='9'/>
      <enumerator name='PTXVM_FINDING_MBARRIER_BYTES' value='10'/>
      <enumerator name='PTXVM_FINDING_HOST_ACCESS' value='11'/>
      <enumerator name='PTXVM_FINDING_IGNORED_ERROR' value='12'/>
    </enum-decl>
    <enum-decl name='ptxvm_log_level' id='4faf9e8d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_LOG_WARNING' value='1'/>
      <enumerator name='PTXVM_LOG_INFO' value='2'/>
      <enumerator name='PTXVM_LOG_DEBUG' value='3'/>
    </enum-decl>
    <enum-decl name='ptxvm_memory_kind' id='6b896018'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_MEMORY_DEVICE' value='0'/>
      <enumerator name='PTXVM_MEMORY_PINNED' value='1'/>
      <enumerator name='PTXVM_MEMORY_MANAGED' value='2'/>
      <enumerator name='PTXVM_MEMORY_POOLED' value='3'/>
    </enum-decl>
    <enum-decl name='ptxvm_optimization' id='69075edf'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_OPTIMIZATION_DEFAULT' value='0'/>
      <enumerator name='PTXVM_OPTIMIZATION_O0' value='1'/>
      <enumerator name='PTXVM_OPTIMIZATION_O1' value='2'/>
      <enumerator name='PTXVM_OPTIMIZATION_O2' value='3'/>
      <enumerator name='PTXVM_OPTIMIZATION_O3' value='4'/>
    </enum-decl>
    <enum-decl name='ptxvm_output' id='80b29043'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_OUTPUT_DEFAULT' value='0'/>
      <enumerator name='PTXVM_OUTPUT_CUBIN' value='1'/>
      <enumerator name='PTXVM_OUTPUT_PTX' value='2'/>
      <enumerator name='PTXVM_OUTPUT_LTO_IR' value='3'/>
    </enum-decl>
    <enum-decl name='ptxvm_param_kind' id='4f4bf536'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_PARAM_UNKNOWN' value='0'/>
      <enumerator name='PTXVM_PARAM_POINTER' value='1'/>
      <enumerator name='PTXVM_PARAM_SIGNED' value='2'/>
      <enumerator name='PTXVM_PARAM_UNSIGNED' value='3'/>
      <enumerator name='PTXVM_PARAM_INTEGER' value='4'/>
      <enumerator name='PTXVM_PARAM_FLOAT' value='5'/>
      <enumerator name='PTXVM_PARAM_BYTES' value='6'/>
    </enum-decl>
    <enum-decl name='ptxvm_reduction' id='3815259f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_REDUCE_SUM' value='1'/>
      <enumerator name='PTXVM_REDUCE_PROD' value='2'/>
      <enumerator name='PTXVM_REDUCE_MIN' value='3'/>
      <enumerator name='PTXVM_REDUCE_MAX' value='4'/>
      <enumerator name='PTXVM_REDUCE_ARGMIN' value='5'/>
      <enumerator name='PTXVM_REDUCE_ARGMAX' value='6'/>
      <enumerator name='PTXVM_REDUCE_MEAN' value='7'/>
      <enumerator name='PTXVM_REDUCE_ANY' value='8'/>
      <enumerator name='PTXVM_REDUCE_ALL' value='9'/>
    </enum-decl>
    <enum-decl name='ptxvm_report_form' id='efbcec07'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_REPORT_TEXT' value='0'/>
      <enumerator name='PTXVM_REPORT_JSON' value='1'/>
      <enumerator name='PTXVM_REPORT_HTML' value='2'/>
    </enum-decl>
    <enum-decl name='ptxvm_status' id='ca3dd74c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_OK' value='0'/>
      <enumerator name='PTXVM_ERROR_INVALID_ARGUMENT' value='1'/>
      <enumerator name='PTXVM_ERROR_INVALID_HANDLE' value='2'/>
      <enumerator name='PTXVM_ERROR_INVALID_STATE' value='3'/>
      <enumerator name='PTXVM_ERROR_WRONG_CONTEXT' value='4'/>
      <enumerator name='PTXVM_ERROR_OUT_OF_BOUNDS' value='5'/>
      <enumerator name='PTXVM_ERROR_OUT_OF_MEMORY' value='6'/>
      <enumerator name='PTXVM_ERROR_NOT_FOUND' value='7'/>
      <enumerator name='PTXVM_ERROR_UNAVAILABLE' value='8'/>
      <enumerator name='PTXVM_ERROR_UNSUPPORTED' value='9'/>
      <enumerator name='PTXVM_ERROR_LIMIT' value='10'/>
      <enumerator name='PTXVM_ERROR_IO' value='11'/>
      <enumerator name='PTXVM_ERROR_BAD_FORMAT' value='12'/>
      <enumerator name='PTXVM_ERROR_COMPILE' value='13'/>
      <enumerator name='PTXVM_ERROR_FAULT' value='14'/>
      <enumerator name='PTXVM_ERROR_DRIVER' value='15'/>
      <enumerator name='PTXVM_ERROR_CANCELLED' value='16'/>
    </enum-decl>
    <enum-decl name='ptxvm_tune_outcome' id='ff6017af'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PTXVM_TUNE_OK' value='0'/>
      <enumerator name='PTXVM_TUNE_COMPILE_FAILED' value='1'/>
      <enumerator name='PTXVM_TUNE_LAUNCH_FAILED' value='2'/>
      <enumerator name='PTXVM_TUNE_FAULTED' value='3'/>
      <enumerator name='PTXVM_TUNE_TIMED_OUT' value='4'/>
      <enumerator name='PTXVM_TUNE_WRONG_RESULT' value='5'/>
      <enumerator name='PTXVM_TUNE_CHECK_FAILED' value='6'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='ptxvm_allocator' size-in-bits='320' is-struct='yes' visibility='default' id='2382bd04'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='allocate' type-id='0bc7c9b4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reallocate' type-id='b3d6475a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='release' type-id='debb4ee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_arg' size-in-bits='256' is-struct='yes' visibility='default' id='9f3db729'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='41e4aad9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_array' size-in-bits='1216' is-struct='yes' visibility='default' id='198693f0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='14a6dba8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dtype' type-id='d10ac8ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='c5d13f42' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='strides' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact' size-in-bits='64' is-struct='yes' visibility='default' id='be5f4505'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_change' size-in-bits='320' is-struct='yes' visibility='default' id='40bef1fa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='before_image' type-id='c3e53c6c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='before' type-id='7d446e65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='after_image' type-id='c3e53c6c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='after' type-id='7d446e65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='differs' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_function' size-in-bits='1536' is-struct='yes' visibility='default' id='0e43e342'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='demangled' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='params' type-id='ab13e71f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='param_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='registers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='shared_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved_shared_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='stack_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='local_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='constant_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='pooled_constant_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='code_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='barriers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='instruction_count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='instruction_mix' type-id='75981389' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='instruction_mix_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='max_threads' type-id='6f7eb9e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1120'>
        <var-decl name='required_threads' type-id='6f7eb9e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='cluster_blocks' type-id='6f7eb9e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1312'>
        <var-decl name='min_blocks' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='max_registers' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='occupancy' type-id='29e98ed0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='spill_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_image' size-in-bits='1664' is-struct='yes' visibility='default' id='31df3043'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='module' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kind' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='member' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='compression' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stored_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='expanded_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='ptx_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='toolkit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='compiler' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='compiler_options' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='relocatable' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='904'>
        <var-decl name='selected' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='no_fit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='problem' type-id='d8cbbac6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='global_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='constant_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='total_kernel_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='kernels' type-id='df545b50' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='kernel_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='functions' type-id='df545b50' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='function_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='variables' type-id='dfd39ffc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='variable_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_info' size-in-bits='384' is-struct='yes' visibility='default' id='02c558ee'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='format' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='file_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='module_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='image_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='problems' type-id='506a6029' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='problem_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_instructions' size-in-bits='128' is-struct='yes' visibility='default' id='f34b8f03'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_occupancy' size-in-bits='320' is-struct='yes' visibility='default' id='7a361d23'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='blocks' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='warps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_warps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='limits' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='limit_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_options' size-in-bits='128' is-struct='yes' visibility='default' id='c19ea0a0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_image_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_param' size-in-bits='256' is-struct='yes' visibility='default' id='6f0fc9cf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='type' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_problem' size-in-bits='128' is-struct='yes' visibility='default' id='02f354f5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_query' size-in-bits='320' is-struct='yes' visibility='default' id='3bdccad2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='block_threads' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dynamic_shared_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_artifact_variable' size-in-bits='256' is-struct='yes' visibility='default' id='82c24f3a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='demangled' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='space' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_attachment_type' size-in-bits='192' is-struct='yes' visibility='default' id='df33ba93'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='create' type-id='fb6929f8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='destroy' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_buffer' size-in-bits='64' is-struct='yes' visibility='default' id='118013f1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_buffer_info' size-in-bits='320' is-struct='yes' visibility='default' id='71ce6a72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='ea330649' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='f49082a4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='host' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_buffer_options' size-in-bits='320' is-struct='yes' visibility='default' id='fd90d984'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='f49082a4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='zeroed' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stream' type-id='be74943e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_cache_entry' size-in-bits='512' is-struct='yes' visibility='default' id='a5a00f64'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='file_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kind' type-id='1d511697' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='last_used' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='damaged' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_cache_info' size-in-bits='16640' is-struct='yes' visibility='default' id='9602056c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='directory' type-id='41bf80f3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16448'>
        <var-decl name='entry_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16512'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16576'>
        <var-decl name='limit_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_compile_options' size-in-bits='1024' is-struct='yes' visibility='default' id='810a42f5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='file_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='output' type-id='1d511697' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='optimization' type-id='ee9ce1eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='defines' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='define_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='include_dirs' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='include_dir_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='headers' type-id='c30bfa6f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='header_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='name_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='flags' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='flag_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='max_registers' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='line_info' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='936'>
        <var-decl name='debug' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='944'>
        <var-decl name='fast_math' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='952'>
        <var-decl name='relocatable' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='lto' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='968'>
        <var-decl name='no_cache' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_context' size-in-bits='64' is-struct='yes' visibility='default' id='2e31a342'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_context_info' size-in-bits='128' is-struct='yes' visibility='default' id='31bff543'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='device' type-id='cf5cdd65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_context_options' size-in-bits='192' is-struct='yes' visibility='default' id='83407a73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='primary' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='synchronous' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_copy_2d' size-in-bits='704' is-struct='yes' visibility='default' id='86cecc51'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='to' type-id='14a6dba8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='to_host' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='to_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='to_pitch' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='from' type-id='14a6dba8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='from_host' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='from_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='from_pitch' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='width' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='height' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_device_info' size-in-bits='1024' is-struct='yes' visibility='default' id='e01fb292'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='is_vm' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='ordinal' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='compute_major' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='compute_minor' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='driver_version' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='uuid' type-id='fa9986a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='l2_cache_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='multiprocessors' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='warp_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='max_threads_per_block' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='max_threads_per_multiprocessor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='max_shared_bytes_per_block' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='shared_bytes_per_multiprocessor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='800'>
        <var-decl name='max_block' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='max_grid' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='992'>
        <var-decl name='has_cooperative_launch' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1000'>
        <var-decl name='has_cluster_launch' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1008'>
        <var-decl name='has_managed_memory' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1016'>
        <var-decl name='has_memory_pools' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_difference' size-in-bits='320' is-struct='yes' visibility='default' id='31fbd654'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='first' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='largest_absolute' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='largest_relative' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_dim3' size-in-bits='96' is-struct='yes' visibility='default' id='648c4a40'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='x' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='y' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='z' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_error' size-in-bits='384' is-struct='yes' visibility='default' id='d80060e3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='status' type-id='6f356300' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='driver_result' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='driver_call' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='log' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='column' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_event' size-in-bits='64' is-struct='yes' visibility='default' id='ad434729'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_event_info' size-in-bits='128' is-struct='yes' visibility='default' id='406e25ba'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='ea330649' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_event_options' size-in-bits='128' is-struct='yes' visibility='default' id='cd88794c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='no_timing' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='72'>
        <var-decl name='sleep' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_fault' size-in-bits='320' is-struct='yes' visibility='default' id='a596c70d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cuda_result' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='suspect_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='launch_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='launches' type-id='337a404a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_finding' size-in-bits='704' is-struct='yes' visibility='default' id='e4b88710'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='3fa851da' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='space' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='allocation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='allocation_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='parameter' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='access_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='site' type-id='407a73cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='other' type-id='407a73cb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_finding_site' size-in-bits='512' is-struct='yes' visibility='default' id='50defd96'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='action' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='instruction' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='block' type-id='6f7eb9e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='thread' type-id='6f7eb9e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ptx_line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='source_line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='source_file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='task' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_function' size-in-bits='64' is-struct='yes' visibility='default' id='1322867b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_function_info' size-in-bits='704' is-struct='yes' visibility='default' id='564a8390'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='ea330649' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='module' type-id='b801f1ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='symbol' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='signature' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='param_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='params' type-id='b464bab2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='registers' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='shared_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='local_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='constant_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='max_threads_per_block' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_graph' size-in-bits='64' is-struct='yes' visibility='default' id='f1987409'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_header' size-in-bits='128' is-struct='yes' visibility='default' id='d9b18bba'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='text' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_image' size-in-bits='64' is-struct='yes' visibility='default' id='750125e0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_image_info' size-in-bits='896' is-struct='yes' visibility='default' id='ab0bf41d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='1d511697' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='code' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='code_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ptx' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ptx_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='log' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='lowered_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='name_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='header_paths' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='header_path_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='from_cache' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_kernel_profile' size-in-bits='768' is-struct='yes' visibility='default' id='b0d8d908'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='symbol' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='launches' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='counts' type-id='63727c16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='line_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='lines' type-id='203972e3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='finding_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='findings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='estimated_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='limiter' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='estimate' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='registers' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_launch_options' size-in-bits='512' is-struct='yes' visibility='default' id='fc539989'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='grid' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='block' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='shared_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stream' type-id='be74943e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cluster' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='cooperative' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_launch_record' size-in-bits='384' is-struct='yes' visibility='default' id='d6b52470'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='number' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='grid' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='block' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stream' type-id='be74943e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_line_profile' size-in-bits='192' is-struct='yes' visibility='default' id='c2ee55c7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counts' type-id='63727c16' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_link_input' size-in-bits='256' is-struct='yes' visibility='default' id='56ff7be4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='image' type-id='ec0f8493' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_map_input' size-in-bits='256' is-struct='yes' visibility='default' id='21b1b830'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='array' type-id='957ca707' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='scalar' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dtype' type-id='d10ac8ae' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_map_output' size-in-bits='128' is-struct='yes' visibility='default' id='1fd4dd31'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='array' type-id='957ca707' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='expression' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_measure_options' size-in-bits='256' is-struct='yes' visibility='default' id='54ac3b84'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='repeat' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='restored' type-id='ee7cbbb6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='restored_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_module' size-in-bits='64' is-struct='yes' visibility='default' id='40daf6d7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_module_info' size-in-bits='512' is-struct='yes' visibility='default' id='a5c64944'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='ea330649' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='log' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernel_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kernel_symbols' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='compile_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='load_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='from_cache' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_param' size-in-bits='256' is-struct='yes' visibility='default' id='5cb58ab8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='eb9e73c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='offset' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_profile' size-in-bits='256' is-struct='yes' visibility='default' id='abd57324'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kernel_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kernels' type-id='371852f0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='class_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='class_names' type-id='13956559' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_profile_counts' size-in-bits='768' is-struct='yes' visibility='default' id='62b57e71'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='instructions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='active_lanes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='branches' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='divergent_branches' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='global_requests' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='global_sectors' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ideal_global_sectors' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='shared_requests' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='shared_wavefronts' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='bank_conflicts' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='barriers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='by_class' type-id='713a56f5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_report' size-in-bits='64' is-struct='yes' visibility='default' id='49caa1c5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_report_options' size-in-bits='128' is-struct='yes' visibility='default' id='51116a60'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='check' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='72'>
        <var-decl name='profile' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_stream' size-in-bits='64' is-struct='yes' visibility='default' id='fd536113'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_stream_info' size-in-bits='128' is-struct='yes' visibility='default' id='f6bfc5f8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='ea330649' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_stream_options' size-in-bits='128' is-struct='yes' visibility='default' id='b83007da'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='non_blocking' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='priority' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_timing' size-in-bits='448' is-struct='yes' visibility='default' id='301798d5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='launches' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='median_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='min_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='lower_quartile_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='upper_quartile_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tolerance' size-in-bits='128' is-struct='yes' visibility='default' id='acbafb72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='relative' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='absolute' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_axis' size-in-bits='192' is-struct='yes' visibility='default' id='fc2eada3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='values' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_kernel' size-in-bits='320' is-struct='yes' visibility='default' id='158351a7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='compile' type-id='e9e3622c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='label' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_options' size-in-bits='1408' is-struct='yes' visibility='default' id='02915080'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='axes' type-id='b51fc4ea' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='axis_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='blocks' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='block_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='grid' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='threads' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='shared_bytes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='args' type-id='4fb1566c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='arg_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='outputs' type-id='699cca7a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='tolerance' type-id='0234a4a1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='repeat' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='jobs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='timeout_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='restart' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='prepare' type-id='7a65ccfa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='progress' type-id='bfdd2b25' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='rank' type-id='491e4997' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='check' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_output' size-in-bits='192' is-struct='yes' visibility='default' id='f901df27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='14a6dba8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dtype' type-id='d10ac8ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='expected' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_progress' size-in-bits='384' is-struct='yes' visibility='default' id='312eeba1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='variant_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='compiled_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='finished_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='resumed_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='finished' type-id='8ff7b274' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ptxvm_tune_variant' size-in-bits='17408' is-struct='yes' visibility='default' id='d1e207ef'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='defines' type-id='d7b45b25' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12352'>
        <var-decl name='define_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12416'>
        <var-decl name='grid' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12512'>
        <var-decl name='block' type-id='f2115b71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12608'>
        <var-decl name='shared_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12672'>
        <var-decl name='outcome' type-id='453d8f13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12704'>
        <var-decl name='reason' type-id='9b924fd5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16832'>
        <var-decl name='seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16896'>
        <var-decl name='registers' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16928'>
        <var-decl name='is_reference' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16960'>
        <var-decl name='estimated_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='17024'>
        <var-decl name='limiter' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='17280'>
        <var-decl name='suggested_tolerance' type-id='0234a4a1' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='ptxvm_allocator' type-id='2382bd04' id='92dcb257'/>
    <typedef-decl name='ptxvm_arg' type-id='9f3db729' id='738b991e'/>
    <typedef-decl name='ptxvm_arg_kind' type-id='486b912d' id='41e4aad9'/>
    <typedef-decl name='ptxvm_array' type-id='198693f0' id='8daffae7'/>
    <typedef-decl name='ptxvm_artifact' type-id='be5f4505' id='c7562edc'/>
    <typedef-decl name='ptxvm_artifact_change' type-id='40bef1fa' id='7de059d9'/>
    <typedef-decl name='ptxvm_artifact_change_callback' type-id='46e598ff' id='27aee9e5'/>
    <typedef-decl name='ptxvm_artifact_function' type-id='0e43e342' id='747efbfd'/>
    <typedef-decl name='ptxvm_artifact_image' type-id='31df3043' id='7527da9e'/>
    <typedef-decl name='ptxvm_artifact_image_callback' type-id='9e99b628' id='87a0556c'/>
    <typedef-decl name='ptxvm_artifact_info' type-id='02c558ee' id='e86919e1'/>
    <typedef-decl name='ptxvm_artifact_instructions' type-id='f34b8f03' id='50cf4798'/>
    <typedef-decl name='ptxvm_artifact_occupancy' type-id='7a361d23' id='5e585a0a'/>
    <typedef-decl name='ptxvm_artifact_options' type-id='c19ea0a0' id='e7da0901'/>
    <typedef-decl name='ptxvm_artifact_param' type-id='6f0fc9cf' id='22d35176'/>
    <typedef-decl name='ptxvm_artifact_problem' type-id='02f354f5' id='68c79e98'/>
    <typedef-decl name='ptxvm_artifact_query' type-id='3bdccad2' id='815cac2f'/>
    <typedef-decl name='ptxvm_artifact_variable' type-id='82c24f3a' id='38470dc1'/>
    <typedef-decl name='ptxvm_artifact_writer' type-id='e576e069' id='aab1b9f6'/>
    <typedef-decl name='ptxvm_attachment_type' type-id='df33ba93' id='18207194'/>
    <typedef-decl name='ptxvm_buffer' type-id='118013f1' id='14a6dba8'/>
    <typedef-decl name='ptxvm_buffer_info' type-id='71ce6a72' id='52d2acd5'/>
    <typedef-decl name='ptxvm_buffer_options' type-id='fd90d984' id='7dc079f5'/>
    <typedef-decl name='ptxvm_cache_entry' type-id='a5a00f64' id='25ce07b7'/>
    <typedef-decl name='ptxvm_cache_info' type-id='9602056c' id='aad078a1'/>
    <typedef-decl name='ptxvm_cache_visitor' type-id='bf97a6b0' id='8dd54da5'/>
    <typedef-decl name='ptxvm_compile_options' type-id='810a42f5' id='33b88c9e'/>
    <typedef-decl name='ptxvm_context' type-id='2e31a342' id='ea330649'/>
    <typedef-decl name='ptxvm_context_info' type-id='31bff543' id='c62be69a'/>
    <typedef-decl name='ptxvm_context_options' type-id='83407a73' id='6e1ce4ac'/>
    <typedef-decl name='ptxvm_copy_2d' type-id='86cecc51' id='11613192'/>
    <typedef-decl name='ptxvm_device_info' type-id='e01fb292' id='2eab42bd'/>
    <typedef-decl name='ptxvm_difference' type-id='31fbd654' id='8df32f8d'/>
    <typedef-decl name='ptxvm_dim3' type-id='648c4a40' id='f2115b71'/>
    <typedef-decl name='ptxvm_dtype' type-id='1cb66c62' id='d10ac8ae'/>
    <typedef-decl name='ptxvm_error' type-id='d80060e3' id='4b6273c8'/>
    <typedef-decl name='ptxvm_event' type-id='ad434729' id='fea09a8a'/>
    <typedef-decl name='ptxvm_event_info' type-id='406e25ba' id='d55d773b'/>
    <typedef-decl name='ptxvm_event_options' type-id='cd88794c' id='8331882b'/>
    <typedef-decl name='ptxvm_fault' type-id='a596c70d' id='cc7baee2'/>
    <typedef-decl name='ptxvm_finding' type-id='e4b88710' id='608561c7'/>
    <typedef-decl name='ptxvm_finding_kind' type-id='089708ee' id='3fa851da'/>
    <typedef-decl name='ptxvm_finding_site' type-id='50defd96' id='a32fb2b3'/>
    <typedef-decl name='ptxvm_function' type-id='1322867b' id='b1448972'/>
    <typedef-decl name='ptxvm_function_info' type-id='564a8390' id='644d4d33'/>
    <typedef-decl name='ptxvm_graph' type-id='f1987409' id='91b6c246'/>
    <typedef-decl name='ptxvm_header' type-id='d9b18bba' id='e72db24f'/>
    <typedef-decl name='ptxvm_image' type-id='750125e0' id='ec0f8493'/>
    <typedef-decl name='ptxvm_image_info' type-id='ab0bf41d' id='26675078'/>
    <typedef-decl name='ptxvm_kernel_profile' type-id='b0d8d908' id='604af9bd'/>
    <typedef-decl name='ptxvm_launch_options' type-id='fc539989' id='06721cdc'/>
    <typedef-decl name='ptxvm_launch_record' type-id='d6b52470' id='2587b297'/>
    <typedef-decl name='ptxvm_line_profile' type-id='c2ee55c7' id='4e4c94e2'/>
    <typedef-decl name='ptxvm_link_input' type-id='56ff7be4' id='7b1f4159'/>
    <typedef-decl name='ptxvm_log_callback' type-id='af205f89' id='a87aff92'/>
    <typedef-decl name='ptxvm_log_level' type-id='4faf9e8d' id='cc291dd9'/>
    <typedef-decl name='ptxvm_map_input' type-id='21b1b830' id='f09f943b'/>
    <typedef-decl name='ptxvm_map_output' type-id='1fd4dd31' id='a34c61c4'/>
    <typedef-decl name='ptxvm_measure_options' type-id='54ac3b84' id='948b9663'/>
    <typedef-decl name='ptxvm_memory_kind' type-id='6b896018' id='f49082a4'/>
    <typedef-decl name='ptxvm_module' type-id='40daf6d7' id='b801f1ba'/>
    <typedef-decl name='ptxvm_module_info' type-id='a5c64944' id='a4f216ab'/>
    <typedef-decl name='ptxvm_optimization' type-id='69075edf' id='ee9ce1eb'/>
    <typedef-decl name='ptxvm_output' type-id='80b29043' id='1d511697'/>
    <typedef-decl name='ptxvm_param' type-id='5cb58ab8' id='99a8051f'/>
    <typedef-decl name='ptxvm_param_kind' type-id='4f4bf536' id='eb9e73c2'/>
    <typedef-decl name='ptxvm_profile' type-id='abd57324' id='57039b23'/>
    <typedef-decl name='ptxvm_profile_counts' type-id='62b57e71' id='4cc63948'/>
    <typedef-decl name='ptxvm_reduction' type-id='3815259f' id='85f094d3'/>
    <typedef-decl name='ptxvm_report' type-id='49caa1c5' id='d04feccc'/>
    <typedef-decl name='ptxvm_report_form' type-id='efbcec07' id='f8538e73'/>
    <typedef-decl name='ptxvm_report_options' type-id='51116a60' id='86f8d831'/>
    <typedef-decl name='ptxvm_status' type-id='ca3dd74c' id='6f356300'/>
    <typedef-decl name='ptxvm_stream' type-id='fd536113' id='be74943e'/>
    <typedef-decl name='ptxvm_stream_info' type-id='f6bfc5f8' id='6af09407'/>
    <typedef-decl name='ptxvm_stream_options' type-id='b83007da' id='8139f507'/>
    <typedef-decl name='ptxvm_timing' type-id='301798d5' id='99b5bee0'/>
    <typedef-decl name='ptxvm_tolerance' type-id='acbafb72' id='0234a4a1'/>
    <typedef-decl name='ptxvm_tune_axis' type-id='fc2eada3' id='72002154'/>
    <typedef-decl name='ptxvm_tune_kernel' type-id='158351a7' id='17dd4f38'/>
    <typedef-decl name='ptxvm_tune_options' type-id='02915080' id='f2a49f85'/>
    <typedef-decl name='ptxvm_tune_outcome' type-id='ff6017af' id='453d8f13'/>
    <typedef-decl name='ptxvm_tune_output' type-id='f901df27' id='f3de0a64'/>
    <typedef-decl name='ptxvm_tune_progress' type-id='312eeba1' id='d8af4fa6'/>
    <typedef-decl name='ptxvm_tune_variant' type-id='d1e207ef' id='1c8b1c66'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='96' id='6f7eb9e8'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='4572a18f' size-in-bits='64' id='3cfca5d7'/>
    <pointer-type-def type-id='3cfca5d7' size-in-bits='64' id='feb94d47'/>
    <pointer-type-def type-id='d61f8f41' size-in-bits='64' id='bfdd2b25'/>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <qualified-type-def type-id='4572a18f' const='yes' id='4c88f454'/>
    <pointer-type-def type-id='4c88f454' size-in-bits='64' id='f998e25a'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='14537558' size-in-bits='64' id='4668d29a'/>
    <pointer-type-def type-id='bd1ed0d8' size-in-bits='64' id='7c9a92c2'/>
    <pointer-type-def type-id='45ed4405' size-in-bits='64' id='d15edad9'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <qualified-type-def type-id='92dcb257' const='yes' id='711d2767'/>
    <pointer-type-def type-id='711d2767' size-in-bits='64' id='5de4de37'/>
    <qualified-type-def type-id='738b991e' const='yes' id='6124034e'/>
    <pointer-type-def type-id='6124034e' size-in-bits='64' id='4fb1566c'/>
    <qualified-type-def type-id='8daffae7' const='yes' id='da1afd17'/>
    <pointer-type-def type-id='da1afd17' size-in-bits='64' id='957ca707'/>
    <qualified-type-def type-id='7de059d9' const='yes' id='288b17e9'/>
    <pointer-type-def type-id='288b17e9' size-in-bits='64' id='95f667f9'/>
    <qualified-type-def type-id='747efbfd' const='yes' id='344dab0d'/>
    <pointer-type-def type-id='344dab0d' size-in-bits='64' id='7d446e65'/>
    <qualified-type-def type-id='7d446e65' const='yes' id='d514895a'/>
    <pointer-type-def type-id='d514895a' size-in-bits='64' id='df545b50'/>
    <qualified-type-def type-id='7527da9e' const='yes' id='ada8454e'/>
    <pointer-type-def type-id='ada8454e' size-in-bits='64' id='c3e53c6c'/>
    <qualified-type-def type-id='e86919e1' const='yes' id='ad22a1b1'/>
    <pointer-type-def type-id='ad22a1b1' size-in-bits='64' id='28846701'/>
    <pointer-type-def type-id='28846701' size-in-bits='64' id='f36e68b1'/>
    <qualified-type-def type-id='50cf4798' const='yes' id='cbddf028'/>
    <pointer-type-def type-id='cbddf028' size-in-bits='64' id='f060d326'/>
    <qualified-type-def type-id='f060d326' const='yes' id='dcc037d9'/>
    <pointer-type-def type-id='dcc037d9' size-in-bits='64' id='75981389'/>
    <qualified-type-def type-id='5e585a0a' const='yes' id='8118b7da'/>
    <pointer-type-def type-id='8118b7da' size-in-bits='64' id='29e98ed0'/>
    <qualified-type-def type-id='e7da0901' const='yes' id='3fe4d2d1'/>
    <pointer-type-def type-id='3fe4d2d1' size-in-bits='64' id='90382121'/>
    <qualified-type-def type-id='22d35176' const='yes' id='c57559e6'/>
    <pointer-type-def type-id='c57559e6' size-in-bits='64' id='a3bc5c24'/>
    <qualified-type-def type-id='a3bc5c24' const='yes' id='20552bef'/>
    <pointer-type-def type-id='20552bef' size-in-bits='64' id='ab13e71f'/>
    <qualified-type-def type-id='68c79e98' const='yes' id='2f9eadc8'/>
    <pointer-type-def type-id='2f9eadc8' size-in-bits='64' id='d8cbbac6'/>
    <qualified-type-def type-id='d8cbbac6' const='yes' id='07ef1cf9'/>
    <pointer-type-def type-id='07ef1cf9' size-in-bits='64' id='506a6029'/>
    <qualified-type-def type-id='815cac2f' const='yes' id='0d1963df'/>
    <pointer-type-def type-id='0d1963df' size-in-bits='64' id='93f85aaf'/>
    <qualified-type-def type-id='38470dc1' const='yes' id='f05cab11'/>
    <pointer-type-def type-id='f05cab11' size-in-bits='64' id='9ce18de1'/>
    <qualified-type-def type-id='9ce18de1' const='yes' id='6530cdbe'/>
    <pointer-type-def type-id='6530cdbe' size-in-bits='64' id='dfd39ffc'/>
    <qualified-type-def type-id='18207194' const='yes' id='79c496c4'/>
    <pointer-type-def type-id='79c496c4' size-in-bits='64' id='9e7998aa'/>
    <qualified-type-def type-id='14a6dba8' const='yes' id='9849ff18'/>
    <pointer-type-def type-id='9849ff18' size-in-bits='64' id='ee7cbbb6'/>
    <qualified-type-def type-id='52d2acd5' const='yes' id='3b993605'/>
    <pointer-type-def type-id='3b993605' size-in-bits='64' id='01304bfd'/>
    <pointer-type-def type-id='01304bfd' size-in-bits='64' id='b6076375'/>
    <qualified-type-def type-id='7dc079f5' const='yes' id='452a31a5'/>
    <pointer-type-def type-id='452a31a5' size-in-bits='64' id='706c041d'/>
    <qualified-type-def type-id='25ce07b7' const='yes' id='97661607'/>
    <pointer-type-def type-id='97661607' size-in-bits='64' id='82b4e8d7'/>
    <qualified-type-def type-id='33b88c9e' const='yes' id='f190208e'/>
    <pointer-type-def type-id='f190208e' size-in-bits='64' id='e9e3622c'/>
    <qualified-type-def type-id='c62be69a' const='yes' id='533b6f4a'/>
    <pointer-type-def type-id='533b6f4a' size-in-bits='64' id='66905420'/>
    <pointer-type-def type-id='66905420' size-in-bits='64' id='7f344bbe'/>
    <qualified-type-def type-id='6e1ce4ac' const='yes' id='1ac347dc'/>
    <pointer-type-def type-id='1ac347dc' size-in-bits='64' id='176a4842'/>
    <qualified-type-def type-id='11613192' const='yes' id='c5d9b3a2'/>
    <pointer-type-def type-id='c5d9b3a2' size-in-bits='64' id='fdb59f18'/>
    <qualified-type-def type-id='2eab42bd' const='yes' id='0a94e00d'/>
    <pointer-type-def type-id='0a94e00d' size-in-bits='64' id='cf5cdd65'/>
    <pointer-type-def type-id='cf5cdd65' size-in-bits='64' id='be30635d'/>
    <qualified-type-def type-id='4b6273c8' const='yes' id='6e08cdf8'/>
    <pointer-type-def type-id='6e08cdf8' size-in-bits='64' id='09dc0196'/>
    <pointer-type-def type-id='f52052e9' size-in-bits='64' id='ab9a212d'/>
    <qualified-type-def type-id='d55d773b' const='yes' id='34402b4b'/>
    <pointer-type-def type-id='34402b4b' size-in-bits='64' id='a20449b3'/>
    <pointer-type-def type-id='a20449b3' size-in-bits='64' id='a5bfdbdb'/>
    <qualified-type-def type-id='8331882b' const='yes' id='31cdd83b'/>
    <pointer-type-def type-id='31cdd83b' size-in-bits='64' id='780b22c3'/>
    <qualified-type-def type-id='cc7baee2' const='yes' id='9a956a32'/>
    <pointer-type-def type-id='9a956a32' size-in-bits='64' id='713603c8'/>
    <pointer-type-def type-id='713603c8' size-in-bits='64' id='1a081cc6'/>
    <qualified-type-def type-id='608561c7' const='yes' id='8b829757'/>
    <pointer-type-def type-id='8b829757' size-in-bits='64' id='1b9479c7'/>
    <qualified-type-def type-id='1b9479c7' const='yes' id='8f74b034'/>
    <pointer-type-def type-id='8f74b034' size-in-bits='64' id='f2b13f3a'/>
    <pointer-type-def type-id='f2b13f3a' size-in-bits='64' id='1d064630'/>
    <qualified-type-def type-id='a32fb2b3' const='yes' id='279a07c3'/>
    <pointer-type-def type-id='279a07c3' size-in-bits='64' id='407a73cb'/>
    <qualified-type-def type-id='644d4d33' const='yes' id='90eebf63'/>
    <pointer-type-def type-id='90eebf63' size-in-bits='64' id='70d71feb'/>
    <pointer-type-def type-id='70d71feb' size-in-bits='64' id='63a6fcd3'/>
    <qualified-type-def type-id='e72db24f' const='yes' id='dd6a1d1f'/>
    <pointer-type-def type-id='dd6a1d1f' size-in-bits='64' id='c30bfa6f'/>
    <qualified-type-def type-id='604af9bd' const='yes' id='3d16a22d'/>
    <pointer-type-def type-id='3d16a22d' size-in-bits='64' id='31a11105'/>
    <qualified-type-def type-id='31a11105' const='yes' id='0c01f77a'/>
    <pointer-type-def type-id='0c01f77a' size-in-bits='64' id='371852f0'/>
    <qualified-type-def type-id='06721cdc' const='yes' id='6617f1ac'/>
    <pointer-type-def type-id='6617f1ac' size-in-bits='64' id='3db135f2'/>
    <qualified-type-def type-id='2587b297' const='yes' id='abca76e7'/>
    <pointer-type-def type-id='abca76e7' size-in-bits='64' id='3cb904b7'/>
    <qualified-type-def type-id='3cb904b7' const='yes' id='233094e4'/>
    <pointer-type-def type-id='233094e4' size-in-bits='64' id='337a404a'/>
    <qualified-type-def type-id='4e4c94e2' const='yes' id='421f1d72'/>
    <pointer-type-def type-id='421f1d72' size-in-bits='64' id='6efb3188'/>
    <qualified-type-def type-id='6efb3188' const='yes' id='c6a0db5b'/>
    <pointer-type-def type-id='c6a0db5b' size-in-bits='64' id='203972e3'/>
    <qualified-type-def type-id='7b1f4159' const='yes' id='def6e9c9'/>
    <pointer-type-def type-id='def6e9c9' size-in-bits='64' id='e1b23059'/>
    <qualified-type-def type-id='f09f943b' const='yes' id='d87f7dab'/>
    <pointer-type-def type-id='d87f7dab' size-in-bits='64' id='51b29213'/>
    <qualified-type-def type-id='a34c61c4' const='yes' id='e0feea14'/>
    <pointer-type-def type-id='e0feea14' size-in-bits='64' id='6f4abf9a'/>
    <qualified-type-def type-id='948b9663' const='yes' id='829eaf13'/>
    <pointer-type-def type-id='829eaf13' size-in-bits='64' id='d8cdd6bb'/>
    <qualified-type-def type-id='a4f216ab' const='yes' id='5ea466bb'/>
    <pointer-type-def type-id='5ea466bb' size-in-bits='64' id='8dcd7643'/>
    <pointer-type-def type-id='8dcd7643' size-in-bits='64' id='a371674b'/>
    <qualified-type-def type-id='99a8051f' const='yes' id='cc99bc2f'/>
    <pointer-type-def type-id='cc99bc2f' size-in-bits='64' id='1b02fbdf'/>
    <qualified-type-def type-id='1b02fbdf' const='yes' id='990c51ec'/>
    <pointer-type-def type-id='990c51ec' size-in-bits='64' id='b464bab2'/>
    <qualified-type-def type-id='57039b23' const='yes' id='1ffb55f3'/>
    <pointer-type-def type-id='1ffb55f3' size-in-bits='64' id='31a8249b'/>
    <pointer-type-def type-id='31a8249b' size-in-bits='64' id='dcb1c2a3'/>
    <qualified-type-def type-id='4cc63948' const='yes' id='caaef978'/>
    <pointer-type-def type-id='caaef978' size-in-bits='64' id='63727c16'/>
    <qualified-type-def type-id='86f8d831' const='yes' id='bd3d54a1'/>
    <pointer-type-def type-id='bd3d54a1' size-in-bits='64' id='728c16d1'/>
    <qualified-type-def type-id='6af09407' const='yes' id='dfef9f17'/>
    <pointer-type-def type-id='dfef9f17' size-in-bits='64' id='c337ad07'/>
    <pointer-type-def type-id='c337ad07' size-in-bits='64' id='7da59dd7'/>
    <qualified-type-def type-id='8139f507' const='yes' id='52996997'/>
    <pointer-type-def type-id='52996997' size-in-bits='64' id='c4817487'/>
    <qualified-type-def type-id='72002154' const='yes' id='8b226184'/>
    <pointer-type-def type-id='8b226184' size-in-bits='64' id='b51fc4ea'/>
    <qualified-type-def type-id='17dd4f38' const='yes' id='56787108'/>
    <pointer-type-def type-id='56787108' size-in-bits='64' id='419a1886'/>
    <qualified-type-def type-id='f2a49f85' const='yes' id='250a9475'/>
    <pointer-type-def type-id='250a9475' size-in-bits='64' id='aea7918d'/>
    <qualified-type-def type-id='f3de0a64' const='yes' id='3c0efff4'/>
    <pointer-type-def type-id='3c0efff4' size-in-bits='64' id='699cca7a'/>
    <qualified-type-def type-id='d8af4fa6' const='yes' id='ab8aa9b6'/>
    <pointer-type-def type-id='ab8aa9b6' size-in-bits='64' id='a7490094'/>
    <qualified-type-def type-id='1c8b1c66' const='yes' id='b90fdc16'/>
    <pointer-type-def type-id='b90fdc16' size-in-bits='64' id='8ff7b274'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='738b991e' size-in-bits='64' id='e655f631'/>
    <pointer-type-def type-id='8daffae7' size-in-bits='64' id='97449936'/>
    <pointer-type-def type-id='c7562edc' size-in-bits='64' id='dd9c5115'/>
    <pointer-type-def type-id='14a6dba8' size-in-bits='64' id='85b7c8a9'/>
    <pointer-type-def type-id='aad078a1' size-in-bits='64' id='bfb70c6a'/>
    <pointer-type-def type-id='ea330649' size-in-bits='64' id='047a66a0'/>
    <pointer-type-def type-id='8df32f8d' size-in-bits='64' id='63d1fe22'/>
    <pointer-type-def type-id='fea09a8a' size-in-bits='64' id='f8840261'/>
    <pointer-type-def type-id='b1448972' size-in-bits='64' id='ff73ec2b'/>
    <pointer-type-def type-id='91b6c246' size-in-bits='64' id='bef16981'/>
    <pointer-type-def type-id='ec0f8493' size-in-bits='64' id='b74fa836'/>
    <pointer-type-def type-id='26675078' size-in-bits='64' id='c0f1f17d'/>
    <pointer-type-def type-id='b801f1ba' size-in-bits='64' id='bef60bdf'/>
    <pointer-type-def type-id='d04feccc' size-in-bits='64' id='d39ad815'/>
    <pointer-type-def type-id='be74943e' size-in-bits='64' id='c06c6213'/>
    <pointer-type-def type-id='99b5bee0' size-in-bits='64' id='2a515255'/>
    <pointer-type-def type-id='1c8b1c66' size-in-bits='64' id='b55b4607'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='e8448a73' size-in-bits='64' id='8647ac57'/>
    <pointer-type-def type-id='5ff72a93' size-in-bits='64' id='7d20bc87'/>
    <pointer-type-def type-id='58bd6c10' size-in-bits='64' id='86c3f0ea'/>
    <pointer-type-def type-id='d494ccdb' size-in-bits='64' id='8d97d22f'/>
    <pointer-type-def type-id='68d1e89a' size-in-bits='64' id='0bbdaf7c'/>
    <pointer-type-def type-id='a8eee01c' size-in-bits='64' id='5750bf0e'/>
    <pointer-type-def type-id='18003c92' size-in-bits='64' id='1c1220bc'/>
    <pointer-type-def type-id='0144d7f8' size-in-bits='64' id='9c696662'/>
    <pointer-type-def type-id='355e84a4' size-in-bits='64' id='7799896e'/>
    <pointer-type-def type-id='3ad49b25' size-in-bits='64' id='f55d75a1'/>
    <pointer-type-def type-id='b7405af7' size-in-bits='64' id='2267f8fb'/>
    <pointer-type-def type-id='6e8549e6' size-in-bits='64' id='1bcbd8a8'/>
    <pointer-type-def type-id='1fccad6d' size-in-bits='64' id='d0f279b1'/>
    <pointer-type-def type-id='7154d2b5' size-in-bits='64' id='d5f46559'/>
    <pointer-type-def type-id='079fcfac' size-in-bits='64' id='d3517356'/>
    <pointer-type-def type-id='7153f635' size-in-bits='64' id='77db9ef9'/>
    <pointer-type-def type-id='32318811' size-in-bits='64' id='fcd36e5d'/>
    <pointer-type-def type-id='e8ca46bc' size-in-bits='64' id='9084ce46'/>
    <pointer-type-def type-id='dd5f58f5' size-in-bits='64' id='f917a801'/>
    <pointer-type-def type-id='849cae6a' size-in-bits='64' id='17747674'/>
    <pointer-type-def type-id='96f352b5' size-in-bits='64' id='0207a689'/>
    <pointer-type-def type-id='e1a3587c' size-in-bits='64' id='a2e83446'/>
    <pointer-type-def type-id='0a1b4d1c' size-in-bits='64' id='f5aa7dfe'/>
    <pointer-type-def type-id='c4c359fc' size-in-bits='64' id='dfb20f56'/>
    <pointer-type-def type-id='4df51903' size-in-bits='64' id='31b51617'/>
    <pointer-type-def type-id='211bc369' size-in-bits='64' id='4a0c4715'/>
    <pointer-type-def type-id='caa5ad18' size-in-bits='64' id='c9895c1a'/>
    <pointer-type-def type-id='ed7af919' size-in-bits='64' id='8cba21cd'/>
    <pointer-type-def type-id='6e1d6a34' size-in-bits='64' id='d8b26bd6'/>
    <pointer-type-def type-id='39b4cea7' size-in-bits='64' id='5de9bfdb'/>
    <pointer-type-def type-id='aa75df1f' size-in-bits='64' id='c480c6a3'/>
    <pointer-type-def type-id='c2e5f9f9' size-in-bits='64' id='f5f83a15'/>
    <pointer-type-def type-id='b23759f9' size-in-bits='64' id='ea8f308d'/>
    <pointer-type-def type-id='ac8a3467' size-in-bits='64' id='18b4776b'/>
    <pointer-type-def type-id='762e9779' size-in-bits='64' id='70b2552d'/>
    <pointer-type-def type-id='e3243e87' size-in-bits='64' id='50b72eb3'/>
    <pointer-type-def type-id='fe2a4745' size-in-bits='64' id='6bb3afe1'/>
    <pointer-type-def type-id='32c57254' size-in-bits='64' id='a094b2ce'/>
    <pointer-type-def type-id='093dfb0c' size-in-bits='64' id='7da8d546'/>
    <pointer-type-def type-id='95d59b68' size-in-bits='64' id='b0b44c5a'/>
    <pointer-type-def type-id='1d691565' size-in-bits='64' id='59fec779'/>
    <pointer-type-def type-id='28909ed0' size-in-bits='64' id='e439fa82'/>
    <pointer-type-def type-id='b8aee263' size-in-bits='64' id='11090467'/>
    <pointer-type-def type-id='6b3f2791' size-in-bits='64' id='2b3d2d0d'/>
    <pointer-type-def type-id='6866b8a6' size-in-bits='64' id='b3d013e8'/>
    <pointer-type-def type-id='2df6c399' size-in-bits='64' id='aa9568f5'/>
    <pointer-type-def type-id='5055d718' size-in-bits='64' id='bf7ac05a'/>
    <pointer-type-def type-id='c2916594' size-in-bits='64' id='bfafeafe'/>
    <pointer-type-def type-id='c2051fc7' size-in-bits='64' id='fde6fde3'/>
    <pointer-type-def type-id='e58a350d' size-in-bits='64' id='425ae801'/>
    <pointer-type-def type-id='b431e004' size-in-bits='64' id='27386a0e'/>
    <pointer-type-def type-id='cc77172f' size-in-bits='64' id='de542aa3'/>
    <pointer-type-def type-id='f9a899b2' size-in-bits='64' id='8646f124'/>
    <pointer-type-def type-id='1d29d0ec' size-in-bits='64' id='ca374396'/>
    <pointer-type-def type-id='10852dc6' size-in-bits='64' id='fb6929f8'/>
    <pointer-type-def type-id='a301d312' size-in-bits='64' id='b35c1604'/>
    <pointer-type-def type-id='44d8cb30' size-in-bits='64' id='1030036a'/>
    <pointer-type-def type-id='4a1743d4' size-in-bits='64' id='69094076'/>
    <pointer-type-def type-id='f2894e7c' size-in-bits='64' id='8c00dd76'/>
    <pointer-type-def type-id='2a3ec01f' size-in-bits='64' id='edc74b4b'/>
    <pointer-type-def type-id='0e523655' size-in-bits='64' id='ad601c91'/>
    <pointer-type-def type-id='d35d03df' size-in-bits='64' id='493c71ab'/>
    <pointer-type-def type-id='8e7354a7' size-in-bits='64' id='0e682223'/>
    <pointer-type-def type-id='0acba0d0' size-in-bits='64' id='a61d54aa'/>
    <pointer-type-def type-id='e3d923db' size-in-bits='64' id='7bd9160f'/>
    <pointer-type-def type-id='5297b511' size-in-bits='64' id='2798f8ad'/>
    <pointer-type-def type-id='52880923' size-in-bits='64' id='84a325b7'/>
    <pointer-type-def type-id='39e35c73' size-in-bits='64' id='09a81c8f'/>
    <pointer-type-def type-id='bcce4c23' size-in-bits='64' id='77d6ee2f'/>
    <pointer-type-def type-id='6ac4314d' size-in-bits='64' id='90d064f1'/>
    <pointer-type-def type-id='72c86e51' size-in-bits='64' id='78945dfd'/>
    <pointer-type-def type-id='46792129' size-in-bits='64' id='7e99a5bd'/>
    <pointer-type-def type-id='00a96027' size-in-bits='64' id='763df773'/>
    <pointer-type-def type-id='baba228a' size-in-bits='64' id='5c9f9ae4'/>
    <pointer-type-def type-id='3706a0e2' size-in-bits='64' id='9f32a4f4'/>
    <pointer-type-def type-id='7a96a4b5' size-in-bits='64' id='0b785d31'/>
    <pointer-type-def type-id='2c6b2526' size-in-bits='64' id='b55a68d0'/>
    <pointer-type-def type-id='a71da838' size-in-bits='64' id='31fda172'/>
    <pointer-type-def type-id='7f03522d' size-in-bits='64' id='80761ee1'/>
    <pointer-type-def type-id='7dcf0503' size-in-bits='64' id='1ef9c79f'/>
    <pointer-type-def type-id='b741d02d' size-in-bits='64' id='3f622e89'/>
    <pointer-type-def type-id='1ae195e3' size-in-bits='64' id='6f14e2a7'/>
    <pointer-type-def type-id='3368e972' size-in-bits='64' id='25ab457c'/>
    <pointer-type-def type-id='7b593e13' size-in-bits='64' id='996cf5bf'/>
    <pointer-type-def type-id='313793a6' size-in-bits='64' id='f17c3f80'/>
    <pointer-type-def type-id='80c7cb29' size-in-bits='64' id='dd9fa045'/>
    <pointer-type-def type-id='9fee124b' size-in-bits='64' id='b8d6a687'/>
    <pointer-type-def type-id='cc074391' size-in-bits='64' id='fea1e69d'/>
    <pointer-type-def type-id='f59abc79' size-in-bits='64' id='d248ab15'/>
    <pointer-type-def type-id='f6ef5cb7' size-in-bits='64' id='7eaccab3'/>
    <pointer-type-def type-id='f079f950' size-in-bits='64' id='910c9d52'/>
    <pointer-type-def type-id='b7ba5ec3' size-in-bits='64' id='c931eb77'/>
    <pointer-type-def type-id='4f123177' size-in-bits='64' id='efdf3713'/>
    <pointer-type-def type-id='c62a4418' size-in-bits='64' id='ea425ee2'/>
    <pointer-type-def type-id='6f8155d3' size-in-bits='64' id='46e598ff'/>
    <pointer-type-def type-id='c126476e' size-in-bits='64' id='9e99b628'/>
    <pointer-type-def type-id='4aeeb061' size-in-bits='64' id='24f841dd'/>
    <pointer-type-def type-id='b87228b8' size-in-bits='64' id='7a65ccfa'/>
    <pointer-type-def type-id='a0da12c2' size-in-bits='64' id='790bdfac'/>
    <pointer-type-def type-id='60932f0d' size-in-bits='64' id='acc232b9'/>
    <pointer-type-def type-id='2388fe3d' size-in-bits='64' id='4399e021'/>
    <pointer-type-def type-id='737c1021' size-in-bits='64' id='b63dfef5'/>
    <pointer-type-def type-id='fce3ab65' size-in-bits='64' id='e576e069'/>
    <pointer-type-def type-id='d683735b' size-in-bits='64' id='02646417'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='ee076206' size-in-bits='64' id='953b12f8'/>
    <pointer-type-def type-id='953b12f8' size-in-bits='64' id='bdfea096'/>
    <pointer-type-def type-id='e5a08afc' size-in-bits='64' id='fb5c13ae'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='de56ec16' size-in-bits='64' id='bf97a6b0'/>
    <pointer-type-def type-id='b24cf4a3' size-in-bits='64' id='491e4997'/>
    <pointer-type-def type-id='2fa38f35' size-in-bits='64' id='af205f89'/>
    <pointer-type-def type-id='c039af2e' size-in-bits='64' id='debb4ee8'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='3b757b4a' size-in-bits='64' id='0bc7c9b4'/>
    <pointer-type-def type-id='696fd3b0' size-in-bits='64' id='b3d6475a'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='DLManagedTensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='4572a18f'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='export_ptxvm_arg_bf16' type-id='8647ac57' mangled-name='export_ptxvm_arg_bf16' visibility='default' elf-symbol-id='export_ptxvm_arg_bf16'/>
    <var-decl name='export_ptxvm_arg_f16' type-id='8647ac57' mangled-name='export_ptxvm_arg_f16' visibility='default' elf-symbol-id='export_ptxvm_arg_f16'/>
    <var-decl name='export_ptxvm_array_from_dlpack' type-id='b0b44c5a' mangled-name='export_ptxvm_array_from_dlpack' visibility='default' elf-symbol-id='export_ptxvm_array_from_dlpack'/>
    <var-decl name='export_ptxvm_array_to_dlpack' type-id='d5f46559' mangled-name='export_ptxvm_array_to_dlpack' visibility='default' elf-symbol-id='export_ptxvm_array_to_dlpack'/>
    <var-decl name='export_ptxvm_artifact_diff' type-id='8cba21cd' mangled-name='export_ptxvm_artifact_diff' visibility='default' elf-symbol-id='export_ptxvm_artifact_diff'/>
    <var-decl name='export_ptxvm_artifact_get_info' type-id='4a0c4715' mangled-name='export_ptxvm_artifact_get_info' visibility='default' elf-symbol-id='export_ptxvm_artifact_get_info'/>
    <var-decl name='export_ptxvm_artifact_open' type-id='5750bf0e' mangled-name='export_ptxvm_artifact_open' visibility='default' elf-symbol-id='export_ptxvm_artifact_open'/>
    <var-decl name='export_ptxvm_artifact_open_memory' type-id='b63dfef5' mangled-name='export_ptxvm_artifact_open_memory' visibility='default' elf-symbol-id='export_ptxvm_artifact_open_memory'/>
    <var-decl name='export_ptxvm_artifact_release' type-id='31b51617' mangled-name='export_ptxvm_artifact_release' visibility='default' elf-symbol-id='export_ptxvm_artifact_release'/>
    <var-decl name='export_ptxvm_artifact_visit' type-id='c9895c1a' mangled-name='export_ptxvm_artifact_visit' visibility='default' elf-symbol-id='export_ptxvm_artifact_visit'/>
    <var-decl name='export_ptxvm_artifact_write_cfg' type-id='d8b26bd6' mangled-name='export_ptxvm_artifact_write_cfg' visibility='default' elf-symbol-id='export_ptxvm_artifact_write_cfg'/>
    <var-decl name='export_ptxvm_artifact_write_image' type-id='5de9bfdb' mangled-name='export_ptxvm_artifact_write_image' visibility='default' elf-symbol-id='export_ptxvm_artifact_write_image'/>
    <var-decl name='export_ptxvm_artifact_write_sass' type-id='d8b26bd6' mangled-name='export_ptxvm_artifact_write_sass' visibility='default' elf-symbol-id='export_ptxvm_artifact_write_sass'/>
    <var-decl name='export_ptxvm_buffer_adopt' type-id='ca374396' mangled-name='export_ptxvm_buffer_adopt' visibility='default' elf-symbol-id='export_ptxvm_buffer_adopt'/>
    <var-decl name='export_ptxvm_buffer_copy' type-id='18b4776b' mangled-name='export_ptxvm_buffer_copy' visibility='default' elf-symbol-id='export_ptxvm_buffer_copy'/>
    <var-decl name='export_ptxvm_buffer_copy_2d' type-id='17747674' mangled-name='export_ptxvm_buffer_copy_2d' visibility='default' elf-symbol-id='export_ptxvm_buffer_copy_2d'/>
    <var-decl name='export_ptxvm_buffer_create' type-id='8646f124' mangled-name='export_ptxvm_buffer_create' visibility='default' elf-symbol-id='export_ptxvm_buffer_create'/>
    <var-decl name='export_ptxvm_buffer_fill' type-id='50b72eb3' mangled-name='export_ptxvm_buffer_fill' visibility='default' elf-symbol-id='export_ptxvm_buffer_fill'/>
    <var-decl name='export_ptxvm_buffer_get_info' type-id='f5f83a15' mangled-name='export_ptxvm_buffer_get_info' visibility='default' elf-symbol-id='export_ptxvm_buffer_get_info'/>
    <var-decl name='export_ptxvm_buffer_get_range' type-id='ea8f308d' mangled-name='export_ptxvm_buffer_get_range' visibility='default' elf-symbol-id='export_ptxvm_buffer_get_range'/>
    <var-decl name='export_ptxvm_buffer_read' type-id='6bb3afe1' mangled-name='export_ptxvm_buffer_read' visibility='default' elf-symbol-id='export_ptxvm_buffer_read'/>
    <var-decl name='export_ptxvm_buffer_release' type-id='c480c6a3' mangled-name='export_ptxvm_buffer_release' visibility='default' elf-symbol-id='export_ptxvm_buffer_release'/>
    <var-decl name='export_ptxvm_buffer_view' type-id='70b2552d' mangled-name='export_ptxvm_buffer_view' visibility='default' elf-symbol-id='export_ptxvm_buffer_view'/>
    <var-decl name='export_ptxvm_buffer_write' type-id='6bb3afe1' mangled-name='export_ptxvm_buffer_write' visibility='default' elf-symbol-id='export_ptxvm_buffer_write'/>
    <var-decl name='export_ptxvm_cache_clear' type-id='7d20bc87' mangled-name='export_ptxvm_cache_clear' visibility='default' elf-symbol-id='export_ptxvm_cache_clear'/>
    <var-decl name='export_ptxvm_cache_get_info' type-id='f5aa7dfe' mangled-name='export_ptxvm_cache_get_info' visibility='default' elf-symbol-id='export_ptxvm_cache_get_info'/>
    <var-decl name='export_ptxvm_cache_list' type-id='a094b2ce' mangled-name='export_ptxvm_cache_list' visibility='default' elf-symbol-id='export_ptxvm_cache_list'/>
    <var-decl name='export_ptxvm_context_adopt' type-id='24f841dd' mangled-name='export_ptxvm_context_adopt' visibility='default' elf-symbol-id='export_ptxvm_context_adopt'/>
    <var-decl name='export_ptxvm_context_create' type-id='f917a801' mangled-name='export_ptxvm_context_create' visibility='default' elf-symbol-id='export_ptxvm_context_create'/>
    <var-decl name='export_ptxvm_context_get_attachment' type-id='11090467' mangled-name='export_ptxvm_context_get_attachment' visibility='default' elf-symbol-id='export_ptxvm_context_get_attachment'/>
    <var-decl name='export_ptxvm_context_get_fault' type-id='aa9568f5' mangled-name='export_ptxvm_context_get_fault' visibility='default' elf-symbol-id='export_ptxvm_context_get_fault'/>
    <var-decl name='export_ptxvm_context_get_info' type-id='2b3d2d0d' mangled-name='export_ptxvm_context_get_info' visibility='default' elf-symbol-id='export_ptxvm_context_get_info'/>
    <var-decl name='export_ptxvm_context_get_memory' type-id='27386a0e' mangled-name='export_ptxvm_context_get_memory' visibility='default' elf-symbol-id='export_ptxvm_context_get_memory'/>
    <var-decl name='export_ptxvm_context_release' type-id='7da8d546' mangled-name='export_ptxvm_context_release' visibility='default' elf-symbol-id='export_ptxvm_context_release'/>
    <var-decl name='export_ptxvm_context_synchronize' type-id='7da8d546' mangled-name='export_ptxvm_context_synchronize' visibility='default' elf-symbol-id='export_ptxvm_context_synchronize'/>
    <var-decl name='export_ptxvm_device_count' type-id='2267f8fb' mangled-name='export_ptxvm_device_count' visibility='default' elf-symbol-id='export_ptxvm_device_count'/>
    <var-decl name='export_ptxvm_device_get_attribute' type-id='1bcbd8a8' mangled-name='export_ptxvm_device_get_attribute' visibility='default' elf-symbol-id='export_ptxvm_device_get_attribute'/>
    <var-decl name='export_ptxvm_device_get_info' type-id='7799896e' mangled-name='export_ptxvm_device_get_info' visibility='default' elf-symbol-id='export_ptxvm_device_get_info'/>
    <var-decl name='export_ptxvm_device_get_symbol' type-id='0bbdaf7c' mangled-name='export_ptxvm_device_get_symbol' visibility='default' elf-symbol-id='export_ptxvm_device_get_symbol'/>
    <var-decl name='export_ptxvm_dtype_name' type-id='4668d29a' mangled-name='export_ptxvm_dtype_name' visibility='default' elf-symbol-id='export_ptxvm_dtype_name'/>
    <var-decl name='export_ptxvm_dtype_size' type-id='02646417' mangled-name='export_ptxvm_dtype_size' visibility='default' elf-symbol-id='export_ptxvm_dtype_size'/>
    <var-decl name='export_ptxvm_elements_compare' type-id='4399e021' mangled-name='export_ptxvm_elements_compare' visibility='default' elf-symbol-id='export_ptxvm_elements_compare'/>
    <var-decl name='export_ptxvm_event_adopt' type-id='b35c1604' mangled-name='export_ptxvm_event_adopt' visibility='default' elf-symbol-id='export_ptxvm_event_adopt'/>
    <var-decl name='export_ptxvm_event_create' type-id='b3d013e8' mangled-name='export_ptxvm_event_create' visibility='default' elf-symbol-id='export_ptxvm_event_create'/>
    <var-decl name='export_ptxvm_event_get_elapsed' type-id='a61d54aa' mangled-name='export_ptxvm_event_get_elapsed' visibility='default' elf-symbol-id='export_ptxvm_event_get_elapsed'/>
    <var-decl name='export_ptxvm_event_get_info' type-id='0e682223' mangled-name='export_ptxvm_event_get_info' visibility='default' elf-symbol-id='export_ptxvm_event_get_info'/>
    <var-decl name='export_ptxvm_event_query' type-id='493c71ab' mangled-name='export_ptxvm_event_query' visibility='default' elf-symbol-id='export_ptxvm_event_query'/>
    <var-decl name='export_ptxvm_event_record' type-id='7bd9160f' mangled-name='export_ptxvm_event_record' visibility='default' elf-symbol-id='export_ptxvm_event_record'/>
    <var-decl name='export_ptxvm_event_release' type-id='ad601c91' mangled-name='export_ptxvm_event_release' visibility='default' elf-symbol-id='export_ptxvm_event_release'/>
    <var-decl name='export_ptxvm_event_synchronize' type-id='ad601c91' mangled-name='export_ptxvm_event_synchronize' visibility='default' elf-symbol-id='export_ptxvm_event_synchronize'/>
    <var-decl name='export_ptxvm_function_adopt' type-id='1030036a' mangled-name='export_ptxvm_function_adopt' visibility='default' elf-symbol-id='export_ptxvm_function_adopt'/>
    <var-decl name='export_ptxvm_function_compile' type-id='59fec779' mangled-name='export_ptxvm_function_compile' visibility='default' elf-symbol-id='export_ptxvm_function_compile'/>
    <var-decl name='export_ptxvm_function_get_attribute' type-id='90d064f1' mangled-name='export_ptxvm_function_get_attribute' visibility='default' elf-symbol-id='export_ptxvm_function_get_attribute'/>
    <var-decl name='export_ptxvm_function_get_info' type-id='2798f8ad' mangled-name='export_ptxvm_function_get_info' visibility='default' elf-symbol-id='export_ptxvm_function_get_info'/>
    <var-decl name='export_ptxvm_function_get_occupancy' type-id='78945dfd' mangled-name='export_ptxvm_function_get_occupancy' visibility='default' elf-symbol-id='export_ptxvm_function_get_occupancy'/>
    <var-decl name='export_ptxvm_function_launch' type-id='84a325b7' mangled-name='export_ptxvm_function_launch' visibility='default' elf-symbol-id='export_ptxvm_function_launch'/>
    <var-decl name='export_ptxvm_function_measure' type-id='09a81c8f' mangled-name='export_ptxvm_function_measure' visibility='default' elf-symbol-id='export_ptxvm_function_measure'/>
    <var-decl name='export_ptxvm_function_set_attribute' type-id='77d6ee2f' mangled-name='export_ptxvm_function_set_attribute' visibility='default' elf-symbol-id='export_ptxvm_function_set_attribute'/>
    <var-decl name='export_ptxvm_graph_launch' type-id='763df773' mangled-name='export_ptxvm_graph_launch' visibility='default' elf-symbol-id='export_ptxvm_graph_launch'/>
    <var-decl name='export_ptxvm_graph_release' type-id='7e99a5bd' mangled-name='export_ptxvm_graph_release' visibility='default' elf-symbol-id='export_ptxvm_graph_release'/>
    <var-decl name='export_ptxvm_image_compile' type-id='1c1220bc' mangled-name='export_ptxvm_image_compile' visibility='default' elf-symbol-id='export_ptxvm_image_compile'/>
    <var-decl name='export_ptxvm_image_compile_file' type-id='1c1220bc' mangled-name='export_ptxvm_image_compile_file' visibility='default' elf-symbol-id='export_ptxvm_image_compile_file'/>
    <var-decl name='export_ptxvm_image_get_info' type-id='9f32a4f4' mangled-name='export_ptxvm_image_get_info' visibility='default' elf-symbol-id='export_ptxvm_image_get_info'/>
    <var-decl name='export_ptxvm_image_link' type-id='0207a689' mangled-name='export_ptxvm_image_link' visibility='default' elf-symbol-id='export_ptxvm_image_link'/>
    <var-decl name='export_ptxvm_image_release' type-id='5c9f9ae4' mangled-name='export_ptxvm_image_release' visibility='default' elf-symbol-id='export_ptxvm_image_release'/>
    <var-decl name='export_ptxvm_last_error' type-id='ab9a212d' mangled-name='export_ptxvm_last_error' visibility='default' elf-symbol-id='export_ptxvm_last_error'/>
    <var-decl name='export_ptxvm_map' type-id='d3517356' mangled-name='export_ptxvm_map' visibility='default' elf-symbol-id='export_ptxvm_map'/>
    <var-decl name='export_ptxvm_map_get_result' type-id='f55d75a1' mangled-name='export_ptxvm_map_get_result' visibility='default' elf-symbol-id='export_ptxvm_map_get_result'/>
    <var-decl name='export_ptxvm_map_many' type-id='a2e83446' mangled-name='export_ptxvm_map_many' visibility='default' elf-symbol-id='export_ptxvm_map_many'/>
    <var-decl name='export_ptxvm_module_adopt' type-id='69094076' mangled-name='export_ptxvm_module_adopt' visibility='default' elf-symbol-id='export_ptxvm_module_adopt'/>
    <var-decl name='export_ptxvm_module_compile' type-id='e439fa82' mangled-name='export_ptxvm_module_compile' visibility='default' elf-symbol-id='export_ptxvm_module_compile'/>
    <var-decl name='export_ptxvm_module_get_function' type-id='31fda172' mangled-name='export_ptxvm_module_get_function' visibility='default' elf-symbol-id='export_ptxvm_module_get_function'/>
    <var-decl name='export_ptxvm_module_get_global' type-id='b55a68d0' mangled-name='export_ptxvm_module_get_global' visibility='default' elf-symbol-id='export_ptxvm_module_get_global'/>
    <var-decl name='export_ptxvm_module_get_info' type-id='80761ee1' mangled-name='export_ptxvm_module_get_info' visibility='default' elf-symbol-id='export_ptxvm_module_get_info'/>
    <var-decl name='export_ptxvm_module_load' type-id='edc74b4b' mangled-name='export_ptxvm_module_load' visibility='default' elf-symbol-id='export_ptxvm_module_load'/>
    <var-decl name='export_ptxvm_module_load_file' type-id='e439fa82' mangled-name='export_ptxvm_module_load_file' visibility='default' elf-symbol-id='export_ptxvm_module_load_file'/>
    <var-decl name='export_ptxvm_module_load_image' type-id='de542aa3' mangled-name='export_ptxvm_module_load_image' visibility='default' elf-symbol-id='export_ptxvm_module_load_image'/>
    <var-decl name='export_ptxvm_module_release' type-id='0b785d31' mangled-name='export_ptxvm_module_release' visibility='default' elf-symbol-id='export_ptxvm_module_release'/>
    <var-decl name='export_ptxvm_module_reload' type-id='1ef9c79f' mangled-name='export_ptxvm_module_reload' visibility='default' elf-symbol-id='export_ptxvm_module_reload'/>
    <var-decl name='export_ptxvm_module_reload_keeping_globals' type-id='1ef9c79f' mangled-name='export_ptxvm_module_reload_keeping_globals' visibility='default' elf-symbol-id='export_ptxvm_module_reload_keeping_globals'/>
    <var-decl name='export_ptxvm_permute' type-id='77db9ef9' mangled-name='export_ptxvm_permute' visibility='default' elf-symbol-id='export_ptxvm_permute'/>
    <var-decl name='export_ptxvm_reduce' type-id='9084ce46' mangled-name='export_ptxvm_reduce' visibility='default' elf-symbol-id='export_ptxvm_reduce'/>
    <var-decl name='export_ptxvm_reduce_get_result' type-id='3f622e89' mangled-name='export_ptxvm_reduce_get_result' visibility='default' elf-symbol-id='export_ptxvm_reduce_get_result'/>
    <var-decl name='export_ptxvm_report_begin' type-id='bf7ac05a' mangled-name='export_ptxvm_report_begin' visibility='default' elf-symbol-id='export_ptxvm_report_begin'/>
    <var-decl name='export_ptxvm_report_end' type-id='6f14e2a7' mangled-name='export_ptxvm_report_end' visibility='default' elf-symbol-id='export_ptxvm_report_end'/>
    <var-decl name='export_ptxvm_report_format' type-id='f17c3f80' mangled-name='export_ptxvm_report_format' visibility='default' elf-symbol-id='export_ptxvm_report_format'/>
    <var-decl name='export_ptxvm_report_get_findings' type-id='25ab457c' mangled-name='export_ptxvm_report_get_findings' visibility='default' elf-symbol-id='export_ptxvm_report_get_findings'/>
    <var-decl name='export_ptxvm_report_get_profile' type-id='996cf5bf' mangled-name='export_ptxvm_report_get_profile' visibility='default' elf-symbol-id='export_ptxvm_report_get_profile'/>
    <var-decl name='export_ptxvm_report_release' type-id='6f14e2a7' mangled-name='export_ptxvm_report_release' visibility='default' elf-symbol-id='export_ptxvm_report_release'/>
    <var-decl name='export_ptxvm_runtime_free' type-id='c931eb77' mangled-name='export_ptxvm_runtime_free' visibility='default' elf-symbol-id='export_ptxvm_runtime_free'/>
    <var-decl name='export_ptxvm_runtime_get_buffer' type-id='acc232b9' mangled-name='export_ptxvm_runtime_get_buffer' visibility='default' elf-symbol-id='export_ptxvm_runtime_get_buffer'/>
    <var-decl name='export_ptxvm_runtime_get_context' type-id='dfb20f56' mangled-name='export_ptxvm_runtime_get_context' visibility='default' elf-symbol-id='export_ptxvm_runtime_get_context'/>
    <var-decl name='export_ptxvm_runtime_launch' type-id='8d97d22f' mangled-name='export_ptxvm_runtime_launch' visibility='default' elf-symbol-id='export_ptxvm_runtime_launch'/>
    <var-decl name='export_ptxvm_runtime_malloc' type-id='efdf3713' mangled-name='export_ptxvm_runtime_malloc' visibility='default' elf-symbol-id='export_ptxvm_runtime_malloc'/>
    <var-decl name='export_ptxvm_runtime_malloc_kind' type-id='ea425ee2' mangled-name='export_ptxvm_runtime_malloc_kind' visibility='default' elf-symbol-id='export_ptxvm_runtime_malloc_kind'/>
    <var-decl name='export_ptxvm_runtime_memcpy' type-id='e576e069' mangled-name='export_ptxvm_runtime_memcpy' visibility='default' elf-symbol-id='export_ptxvm_runtime_memcpy'/>
    <var-decl name='export_ptxvm_runtime_memset' type-id='790bdfac' mangled-name='export_ptxvm_runtime_memset' visibility='default' elf-symbol-id='export_ptxvm_runtime_memset'/>
    <var-decl name='export_ptxvm_runtime_reset' type-id='7d20bc87' mangled-name='export_ptxvm_runtime_reset' visibility='default' elf-symbol-id='export_ptxvm_runtime_reset'/>
    <var-decl name='export_ptxvm_runtime_set_device' type-id='86c3f0ea' mangled-name='export_ptxvm_runtime_set_device' visibility='default' elf-symbol-id='export_ptxvm_runtime_set_device'/>
    <var-decl name='export_ptxvm_runtime_synchronize' type-id='7d20bc87' mangled-name='export_ptxvm_runtime_synchronize' visibility='default' elf-symbol-id='export_ptxvm_runtime_synchronize'/>
    <var-decl name='export_ptxvm_set_allocator' type-id='d0f279b1' mangled-name='export_ptxvm_set_allocator' visibility='default' elf-symbol-id='export_ptxvm_set_allocator'/>
    <var-decl name='export_ptxvm_set_log_callback' type-id='fb5c13ae' mangled-name='export_ptxvm_set_log_callback' visibility='default' elf-symbol-id='export_ptxvm_set_log_callback'/>
    <var-decl name='export_ptxvm_shutdown' type-id='953b12f8' mangled-name='export_ptxvm_shutdown' visibility='default' elf-symbol-id='export_ptxvm_shutdown'/>
    <var-decl name='export_ptxvm_source_get_fingerprint' type-id='9c696662' mangled-name='export_ptxvm_source_get_fingerprint' visibility='default' elf-symbol-id='export_ptxvm_source_get_fingerprint'/>
    <var-decl name='export_ptxvm_status_name' type-id='7c9a92c2' mangled-name='export_ptxvm_status_name' visibility='default' elf-symbol-id='export_ptxvm_status_name'/>
    <var-decl name='export_ptxvm_stream_add_callback' type-id='910c9d52' mangled-name='export_ptxvm_stream_add_callback' visibility='default' elf-symbol-id='export_ptxvm_stream_add_callback'/>
    <var-decl name='export_ptxvm_stream_adopt' type-id='8c00dd76' mangled-name='export_ptxvm_stream_adopt' visibility='default' elf-symbol-id='export_ptxvm_stream_adopt'/>
    <var-decl name='export_ptxvm_stream_begin_capture' type-id='dd9fa045' mangled-name='export_ptxvm_stream_begin_capture' visibility='default' elf-symbol-id='export_ptxvm_stream_begin_capture'/>
    <var-decl name='export_ptxvm_stream_create' type-id='bfafeafe' mangled-name='export_ptxvm_stream_create' visibility='default' elf-symbol-id='export_ptxvm_stream_create'/>
    <var-decl name='export_ptxvm_stream_end_capture' type-id='d248ab15' mangled-name='export_ptxvm_stream_end_capture' visibility='default' elf-symbol-id='export_ptxvm_stream_end_capture'/>
    <var-decl name='export_ptxvm_stream_get_info' type-id='fea1e69d' mangled-name='export_ptxvm_stream_get_info' visibility='default' elf-symbol-id='export_ptxvm_stream_get_info'/>
    <var-decl name='export_ptxvm_stream_query' type-id='b8d6a687' mangled-name='export_ptxvm_stream_query' visibility='default' elf-symbol-id='export_ptxvm_stream_query'/>
    <var-decl name='export_ptxvm_stream_release' type-id='dd9fa045' mangled-name='export_ptxvm_stream_release' visibility='default' elf-symbol-id='export_ptxvm_stream_release'/>
    <var-decl name='export_ptxvm_stream_synchronize' type-id='dd9fa045' mangled-name='export_ptxvm_stream_synchronize' visibility='default' elf-symbol-id='export_ptxvm_stream_synchronize'/>
    <var-decl name='export_ptxvm_stream_wait' type-id='7eaccab3' mangled-name='export_ptxvm_stream_wait' visibility='default' elf-symbol-id='export_ptxvm_stream_wait'/>
    <var-decl name='export_ptxvm_transpose' type-id='fcd36e5d' mangled-name='export_ptxvm_transpose' visibility='default' elf-symbol-id='export_ptxvm_transpose'/>
    <var-decl name='export_ptxvm_tune_find' type-id='425ae801' mangled-name='export_ptxvm_tune_find' visibility='default' elf-symbol-id='export_ptxvm_tune_find'/>
    <var-decl name='export_ptxvm_tune_outcome_name' type-id='d15edad9' mangled-name='export_ptxvm_tune_outcome_name' visibility='default' elf-symbol-id='export_ptxvm_tune_outcome_name'/>
    <var-decl name='export_ptxvm_tune_search' type-id='fde6fde3' mangled-name='export_ptxvm_tune_search' visibility='default' elf-symbol-id='export_ptxvm_tune_search'/>
    <var-decl name='export_ptxvm_version' type-id='e5f872ed' mangled-name='export_ptxvm_version' visibility='default' elf-symbol-id='export_ptxvm_version'/>
    <function-type size-in-bits='64' id='d61f8f41'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7490094'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='e8448a73'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='738b991e'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='14537558'>
      <parameter type-id='d10ac8ae'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='bd1ed0d8'>
      <parameter type-id='6f356300'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='45ed4405'>
      <parameter type-id='453d8f13'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='f52052e9'>
      <return type-id='09dc0196'/>
    </function-type>
    <function-type size-in-bits='64' id='5ff72a93'>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='4df51903'>
      <parameter type-id='c7562edc'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='ed7af919'>
      <parameter type-id='c7562edc'/>
      <parameter type-id='c7562edc'/>
      <parameter type-id='93f85aaf'/>
      <parameter type-id='27aee9e5'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='211bc369'>
      <parameter type-id='c7562edc'/>
      <parameter type-id='f36e68b1'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='caa5ad18'>
      <parameter type-id='c7562edc'/>
      <parameter type-id='93f85aaf'/>
      <parameter type-id='87a0556c'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6e1d6a34'>
      <parameter type-id='c7562edc'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='aab1b9f6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='39b4cea7'>
      <parameter type-id='c7562edc'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='aab1b9f6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='aa75df1f'>
      <parameter type-id='14a6dba8'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c2e5f9f9'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b6076375'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b23759f9'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='047a66a0'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='78c01427'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='ac8a3467'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='762e9779'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='85b7c8a9'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='e3243e87'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='fe2a4745'>
      <parameter type-id='14a6dba8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='093dfb0c'>
      <parameter type-id='ea330649'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='cc77172f'>
      <parameter type-id='ea330649'/>
      <parameter type-id='ec0f8493'/>
      <parameter type-id='bef60bdf'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='95d59b68'>
      <parameter type-id='ea330649'/>
      <parameter type-id='f998e25a'/>
      <parameter type-id='97449936'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='1d691565'>
      <parameter type-id='ea330649'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='ff73ec2b'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='28909ed0'>
      <parameter type-id='ea330649'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='bef60bdf'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b8aee263'>
      <parameter type-id='ea330649'/>
      <parameter type-id='9e7998aa'/>
      <parameter type-id='63e171df'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6b3f2791'>
      <parameter type-id='ea330649'/>
      <parameter type-id='7f344bbe'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6866b8a6'>
      <parameter type-id='ea330649'/>
      <parameter type-id='780b22c3'/>
      <parameter type-id='f8840261'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='2df6c399'>
      <parameter type-id='ea330649'/>
      <parameter type-id='1a081cc6'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='5055d718'>
      <parameter type-id='ea330649'/>
      <parameter type-id='728c16d1'/>
      <parameter type-id='d39ad815'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c2916594'>
      <parameter type-id='ea330649'/>
      <parameter type-id='c4817487'/>
      <parameter type-id='c06c6213'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c2051fc7'>
      <parameter type-id='ea330649'/>
      <parameter type-id='419a1886'/>
      <parameter type-id='aea7918d'/>
      <parameter type-id='b55b4607'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='e58a350d'>
      <parameter type-id='ea330649'/>
      <parameter type-id='419a1886'/>
      <parameter type-id='b55b4607'/>
      <parameter type-id='ff73ec2b'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b431e004'>
      <parameter type-id='ea330649'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='78c01427'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='f9a899b2'>
      <parameter type-id='ea330649'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='706c041d'/>
      <parameter type-id='85b7c8a9'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='1d29d0ec'>
      <parameter type-id='ea330649'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='85b7c8a9'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='10852dc6'>
      <parameter type-id='ea330649'/>
      <parameter type-id='63e171df'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='a301d312'>
      <parameter type-id='ea330649'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f8840261'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='44d8cb30'>
      <parameter type-id='ea330649'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ff73ec2b'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='4a1743d4'>
      <parameter type-id='ea330649'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bef60bdf'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='f2894e7c'>
      <parameter type-id='ea330649'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='c06c6213'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='2a3ec01f'>
      <parameter type-id='ea330649'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='bef60bdf'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='0e523655'>
      <parameter type-id='fea09a8a'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='d35d03df'>
      <parameter type-id='fea09a8a'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='0acba0d0'>
      <parameter type-id='fea09a8a'/>
      <parameter type-id='fea09a8a'/>
      <parameter type-id='7408d286'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='e3d923db'>
      <parameter type-id='fea09a8a'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='8e7354a7'>
      <parameter type-id='fea09a8a'/>
      <parameter type-id='a5bfdbdb'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='5297b511'>
      <parameter type-id='b1448972'/>
      <parameter type-id='63a6fcd3'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='52880923'>
      <parameter type-id='b1448972'/>
      <parameter type-id='3db135f2'/>
      <parameter type-id='4fb1566c'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='39e35c73'>
      <parameter type-id='b1448972'/>
      <parameter type-id='3db135f2'/>
      <parameter type-id='4fb1566c'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='d8cdd6bb'/>
      <parameter type-id='2a515255'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='bcce4c23'>
      <parameter type-id='b1448972'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6ac4314d'>
      <parameter type-id='b1448972'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7292109c'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='72c86e51'>
      <parameter type-id='b1448972'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='90421557'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='46792129'>
      <parameter type-id='91b6c246'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='00a96027'>
      <parameter type-id='91b6c246'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='baba228a'>
      <parameter type-id='ec0f8493'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='3706a0e2'>
      <parameter type-id='ec0f8493'/>
      <parameter type-id='c0f1f17d'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7a96a4b5'>
      <parameter type-id='b801f1ba'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7dcf0503'>
      <parameter type-id='b801f1ba'/>
      <parameter type-id='b801f1ba'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='2c6b2526'>
      <parameter type-id='b801f1ba'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='85b7c8a9'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='a71da838'>
      <parameter type-id='b801f1ba'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ff73ec2b'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7f03522d'>
      <parameter type-id='b801f1ba'/>
      <parameter type-id='a371674b'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='1ae195e3'>
      <parameter type-id='d04feccc'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='3368e972'>
      <parameter type-id='d04feccc'/>
      <parameter type-id='1d064630'/>
      <parameter type-id='78c01427'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7b593e13'>
      <parameter type-id='d04feccc'/>
      <parameter type-id='dcb1c2a3'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='313793a6'>
      <parameter type-id='d04feccc'/>
      <parameter type-id='f8538e73'/>
      <parameter type-id='7d3cd834'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='80c7cb29'>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='9fee124b'>
      <parameter type-id='be74943e'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='f6ef5cb7'>
      <parameter type-id='be74943e'/>
      <parameter type-id='fea09a8a'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='cc074391'>
      <parameter type-id='be74943e'/>
      <parameter type-id='7da59dd7'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='f59abc79'>
      <parameter type-id='be74943e'/>
      <parameter type-id='bef16981'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='f079f950'>
      <parameter type-id='be74943e'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='58bd6c10'>
      <parameter type-id='80f4b756'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='d494ccdb'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3db135f2'/>
      <parameter type-id='4fb1566c'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='68d1e89a'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='bdfea096'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='a8eee01c'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='90382121'/>
      <parameter type-id='dd9c5115'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='18003c92'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='b74fa836'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='0144d7f8'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='355e84a4'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='be30635d'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='3ad49b25'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='51b29213'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='97449936'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b7405af7'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='7292109c'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6e8549e6'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7292109c'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='1fccad6d'>
      <parameter type-id='5de4de37'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7154d2b5'>
      <parameter type-id='957ca707'/>
      <parameter type-id='feb94d47'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='079fcfac'>
      <parameter type-id='957ca707'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='51b29213'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='32318811'>
      <parameter type-id='957ca707'/>
      <parameter type-id='957ca707'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='7153f635'>
      <parameter type-id='957ca707'/>
      <parameter type-id='957ca707'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='e8ca46bc'>
      <parameter type-id='957ca707'/>
      <parameter type-id='85f094d3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='51b29213'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='dd5f58f5'>
      <parameter type-id='176a4842'/>
      <parameter type-id='047a66a0'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='849cae6a'>
      <parameter type-id='fdb59f18'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='96f352b5'>
      <parameter type-id='e1b23059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e9e3622c'/>
      <parameter type-id='b74fa836'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='e1a3587c'>
      <parameter type-id='6f4abf9a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='51b29213'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='be74943e'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b741d02d'>
      <parameter type-id='85f094d3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='51b29213'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='97449936'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='0a1b4d1c'>
      <parameter type-id='bfb70c6a'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c4c359fc'>
      <parameter type-id='047a66a0'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='32c57254'>
      <parameter type-id='8dd54da5'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b7ba5ec3'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='4f123177'>
      <parameter type-id='63e171df'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c62a4418'>
      <parameter type-id='63e171df'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f49082a4'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='6f8155d3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='95f667f9'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='c126476e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='c3e53c6c'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='4aeeb061'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='176a4842'/>
      <parameter type-id='047a66a0'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='b87228b8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8ff7b274'/>
      <parameter type-id='b1448972'/>
      <parameter type-id='e655f631'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='2388fe3d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='d10ac8ae'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='d10ac8ae'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='0234a4a1'/>
      <parameter type-id='63d1fe22'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='a0da12c2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='60932f0d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='85b7c8a9'/>
      <parameter type-id='78c01427'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='737c1021'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='90382121'/>
      <parameter type-id='dd9c5115'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='fce3ab65'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='6f356300'/>
    </function-type>
    <function-type size-in-bits='64' id='d683735b'>
      <parameter type-id='d10ac8ae'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='ee076206'>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e5a08afc'>
      <parameter type-id='a87aff92'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='de56ec16'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='82b4e8d7'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b24cf4a3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8ff7b274'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2fa38f35'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='cc291dd9'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c039af2e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='3b757b4a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='696fd3b0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
