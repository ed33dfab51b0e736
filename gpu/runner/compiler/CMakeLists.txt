target_sources(gpu PRIVATE ../builds.c ../module.c invocation.c protocol.c)

if(CUDAToolkit_FOUND)
    add_subdirectory(program)
endif()
