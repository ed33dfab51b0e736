if(NOT CUDAToolkit_FOUND)
    message(STATUS "Building without the CUDA backend")
    target_sources(gpu PRIVATE absent.c)
    return()
endif()
message(STATUS "Building the CUDA backend with CUDA Toolkit ${CUDAToolkit_VERSION}")

# What generated kernels may include, by these names.
set(kernel_files
    gpu/core/half.h
    gpu/core/portable.h
    gpu/cuda/kernels/arguments.h
    gpu/cuda/kernels/bitonic.cuh
    gpu/cuda/kernels/histogram.cuh
    gpu/cuda/kernels/inputs.cuh
    gpu/cuda/kernels/map.cuh
    gpu/cuda/kernels/matmul.cuh
    gpu/cuda/kernels/pack.cuh
    gpu/cuda/kernels/reduce.cuh
    gpu/cuda/kernels/rows.cuh
    gpu/cuda/kernels/scan.cuh
    gpu/cuda/kernels/segments.cuh
    gpu/cuda/kernels/split.cuh
    gpu/cuda/kernels/terms.cuh
    gpu/cuda/kernels/transpose.cuh
    gpu/cuda/kernels/walk.cuh
    gpu/expr/accumulators.h
    gpu/expr/arithmetic.h
    gpu/expr/binning.h
    gpu/expr/sort_key.h
)
list(TRANSFORM kernel_files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE kernel_paths)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_kernel_files.c)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUTPUT=${embedded}
        -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${kernel_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)

add_library(gpu_cuda OBJECT
    bitonic.c
    blas.c
    compiler.c
    context.c
    cuda.c
    disk_cache.c
    formula.c
    graph.c
    histogram.c
    kernel_cache.c
    map.c
    matmul.c
    memory.c
    nvml.c
    nvtx.c
    properties.c
    radix.cu
    reduce.c
    rows.c
    scan.c
    segments.c
    sort.c
    source.c
    transpose.c
    walk.c
    ${embedded}
)
target_compile_options(gpu_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--threads=0>")
target_link_libraries(gpu_cuda PUBLIC CUDA::cudart CUDA::cublas ${CUDA_nvrtc_LIBRARY} ${CMAKE_DL_LIBS})
target_link_libraries(gpu PRIVATE gpu_cuda)
