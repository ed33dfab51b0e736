pkg_check_modules(Seccomp REQUIRED IMPORTED_TARGET libseccomp)

# The sanitizers' runtime needs files and terabytes of addresses, and confinement leaves it neither.
# So the compiler has its own build of what it shares with the daemon.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
add_library(compiler_base STATIC
    ../../array/dtype.c ../../device/nvrtc_builtins.c ../../runner/child.c
    ../../runner/compiler/protocol.c ../../runner/module.c)
add_folders(compiler_base ../../base)

add_executable(gpujobd-compiler)
add_folders(gpujobd-compiler .)
# What users' source may include besides the toolkit's headers.
embed_folder(gpujobd-compiler embedded_headers ${CMAKE_CURRENT_SOURCE_DIR}/include */*.cuh)
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
target_compile_definitions(gpujobd-compiler PRIVATE TOOLKIT_INCLUDE_FOLDER="${toolkit_headers}")
target_include_directories(gpujobd-compiler SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The C++ runtime is for its demangler; naming the file spares us its development package.
target_link_libraries(gpujobd-compiler PRIVATE
    compiler_base ${CUDA_nvrtc_LIBRARY} PkgConfig::Seccomp -l:libstdc++.so.6 ${CMAKE_DL_LIBS})
set_target_properties(gpujobd-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Whatever can start the compiler brings it along.
add_dependencies(gpu gpujobd-compiler)

# A unit test looks for it beside itself, as the daemon does.
if(GPUJOBD_TESTS)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unit)
    file(CREATE_LINK ../../gpujobd-compiler ${PROJECT_BINARY_DIR}/tests/unit/gpujobd-compiler SYMBOLIC)
endif()
