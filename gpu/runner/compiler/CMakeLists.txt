target_sources(gpu PRIVATE invocation.c protocol.c)

if(CUDAToolkit_FOUND)
    add_subdirectory(program)
endif()
