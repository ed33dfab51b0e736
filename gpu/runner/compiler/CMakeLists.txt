target_sources(gpu PRIVATE ../builds.c ../module.c invocation.c protocol.c)
