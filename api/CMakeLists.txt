pkg_check_modules(Jansson REQUIRED IMPORTED_TARGET jansson>=2.11)

add_library(api STATIC
    argument.c
    describe.c
    document.c
    errors.c
    expiry.c
    fields.c
    job_report.c
    job_request.c
    kernel.c
    launch_report.c
    launch_request.c
    member.c
    operand.c
    quota.c
    redact.c
    statement_request.c
    status.c
    step_report.c
    timestamp.c
)
target_link_libraries(api PUBLIC gpu PkgConfig::Jansson)

add_subdirectory(formats)
add_subdirectory(openapi)
