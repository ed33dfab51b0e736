target_sources(gpu PRIVATE child.c)

add_subdirectory(compiler)
