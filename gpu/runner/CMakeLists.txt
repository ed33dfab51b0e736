target_sources(gpu PRIVATE builds.c child.c module.c protocol.c remote.c runners.c)

add_subdirectory(compiler)

if(CUDAToolkit_FOUND)
    # Built from the few sources that it needs, so that it loads no library but the driver.
    add_executable(gpujobd-runner
        child.c
        process/driver.c
        process/launch.c
        process/main.c
        protocol.c
        ../core/clock.c
        ../core/error.c
    )
    target_include_directories(gpujobd-runner SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(gpujobd-runner PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(gpujobd-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
