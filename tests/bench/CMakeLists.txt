add_executable(load load.c)
target_link_libraries(load PRIVATE gpu)
# It calls nothing in the libraries that the backends need.
target_link_options(load PRIVATE LINKER:--as-needed)
