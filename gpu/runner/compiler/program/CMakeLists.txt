pkg_check_modules(Seccomp REQUIRED IMPORTED_TARGET libseccomp)

# What users' source may include besides the toolkit's headers, by these names.
set(headers
    cub/cub.cuh
    gpujobd/algorithm.cuh
    gpujobd/c_library.cuh
    gpujobd/cxx_library.cuh
    gpujobd/library_types.cuh
    gpujobd/math.cuh
    gpujobd/prelude.cuh
    gpujobd/traits.cuh
    gpujobd/utility.cuh
)
list(TRANSFORM headers PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/include/ OUTPUT_VARIABLE header_paths)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.c)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${headers}" -DTABLE=embedded_headers -DOUTPUT=${embedded}
        -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${header_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/include
    VERBATIM)

# Linking the gpu library would load cuBLAS and OpenBLAS for every compile.
set(shared core/arena.c core/buffer.c core/error.c
    runner/child.c runner/compiler/protocol.c runner/module.c)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/gpu/)

add_executable(gpujobd-compiler
    confine.c
    cubin.c
    describe.c
    headers.c
    host_code.c
    log.c
    main.c
    outline.c
    salvage.c
    scratch.c
    tokens.c
    types.c
    unit.c
    ${embedded}
    ${shared}
)
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
target_compile_definitions(gpujobd-compiler PRIVATE TOOLKIT_INCLUDE_FOLDER="${toolkit_headers}")
target_include_directories(gpujobd-compiler SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The C++ runtime is for its demangler; naming the file spares us its development package.
target_link_libraries(gpujobd-compiler PRIVATE
    ${CUDA_nvrtc_LIBRARY} PkgConfig::Seccomp -l:libstdc++.so.6 ${CMAKE_DL_LIBS})
# The sanitizers' runtime needs files and terabytes of addresses, and confinement leaves it neither.
target_compile_options(gpujobd-compiler PRIVATE -fno-sanitize=all)
target_link_options(gpujobd-compiler PRIVATE -fno-sanitize=all)
set_target_properties(gpujobd-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Whatever can start the compiler brings it along.
add_dependencies(gpu gpujobd-compiler)

# A unit test looks for it beside itself, as the daemon does.
if(GPUJOBD_TESTS)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unit)
    file(CREATE_LINK ../../gpujobd-compiler ${PROJECT_BINARY_DIR}/tests/unit/gpujobd-compiler SYMBOLIC)
endif()
