# `cmake --install`, and the .deb and the tarball that CPack makes of it. See docs/installing.md.

include(GNUInstallDirs)

# The daemon finds its helpers beside its own file, so all three stay together, behind a link.
set(programs gpujobd)
if(CUDAToolkit_FOUND)
    list(APPEND programs gpujobd-compiler gpujobd-runner)
    set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
# Otherwise CMake leaves an empty entry in the built programs' rpath, which means the working folder.
set_target_properties(${programs} gpujob PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set(program_folder ${CMAKE_INSTALL_LIBEXECDIR}/gpujobd)
install(TARGETS ${programs} DESTINATION ${program_folder})

file(RELATIVE_PATH link_text ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/gpujobd)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ${link_text}/gpujobd ${PROJECT_BINARY_DIR}/links/gpujobd SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ TYPE BIN)

install(TARGETS gpujob COMPONENT client)
install(FILES docs/man/gpujob.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT client)
install(FILES docs/man/gpujobd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES deploy/systemd/gpujobd@.service DESTINATION lib/systemd/system)

# As in the checkout, so that the manual's links hold.
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs deploy TYPE DOC USE_SOURCE_PERMISSIONS
    PATTERN man EXCLUDE PATTERN .env EXCLUDE PATTERN *.tokens EXCLUDE)
install(DIRECTORY clients/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/clients USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The gpujobd project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "job server that owns a GPU")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs JSON jobs, sent over HTTP, on named arrays that stay in GPU memory.")
set(CPACK_PACKAGE_FILE_NAME gpujobd-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(CUDAToolkit_FOUND)
    # NVIDIA's packages. They are not required, since a toolkit is often installed by other means.
    set(cuda_packages cuda-cudart cuda-nvrtc libcublas libcufft libcusolver libcusparse libnvjitlink)
    list(TRANSFORM cuda_packages APPEND -${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
    list(JOIN cuda_packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
endif()
include(CPack)
