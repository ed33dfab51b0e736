cmake_minimum_required(VERSION 3.25)
project(gpujobd VERSION 0.1.0 LANGUAGES C)

set(GPUJOBD_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO if there is a toolkit")
option(GPUJOBD_TESTS "Build the unit tests" OFF)
option(GPUJOBD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPUJOBD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
# Tables leave optional fields out, and functions in a table ignore what they do not need.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
    -Wno-missing-field-initializers -Wno-unused-parameter
    $<$<BOOL:${GPUJOBD_WERROR}>:-Werror>)
# NumPy rounds every product, and so must we.
add_compile_options(-ffp-contract=off)
if(GPUJOBD_SANITIZE)
    add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Each depends only on those before it.
add_subdirectory(gpu)
add_subdirectory(api)
add_subdirectory(server)

if(GPUJOBD_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
