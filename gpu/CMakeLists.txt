find_package(OpenMP REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)

add_library(gpu STATIC
    core/allocator.c
    core/arena.c
    core/array.c
    core/buffer.c
    core/clock.c
    core/dtype.c
    core/error.c
    core/log.c
    core/name.c
    core/path.c
    core/scalar.c
    core/shape.c
    core/size.c
    core/slice.c
    core/spin.c
    core/suggestion.c
    core/tiling.c
    core/view.c
    cpu/cpu.c
    cpu/entries.c
    cpu/evaluator.c
    cpu/gather.c
    cpu/histogram.c
    cpu/host.c
    cpu/keys.c
    cpu/loops.c
    cpu/map.c
    cpu/matmul.c
    cpu/progression.c
    cpu/reduce.c
    cpu/reducers.c
    cpu/scan.c
    cpu/shortcuts.c
    cpu/sort.c
    exec/burst.c
    exec/cursor.c
    exec/device.c
    exec/execution.c
    exec/flight.c
    exec/reservation.c
    exec/times.c
    exec/transfer.c
    exec/verify.c
    expr/arrange.c
    expr/builtin.c
    expr/expr.c
    expr/fold.c
    expr/function.c
    expr/lower.c
    expr/missing.c
    expr/order.c
    expr/product.c
    expr/program.c
    expr/region.c
    expr/statistic.c
    expr/syntax_bind.c
    expr/syntax_parse.c
    expr/task.c
    expr/token.c
    ops/bind.c
    ops/create.c
    ops/elementwise.c
    ops/expression.c
    ops/launch/compare.c
    ops/launch/compile.c
    ops/launch/launch.c
    ops/launch/layout.c
    ops/launch/shape.c
    ops/launch/signature.c
    ops/layout.c
    ops/matmul.c
    ops/names.c
    ops/op.c
    ops/order.c
    ops/plan.c
    ops/polyval.c
    ops/preview.c
    ops/random.c
    ops/reduce.c
    ops/sharing.c
)
target_link_libraries(gpu PUBLIC Threads::Threads m PRIVATE OpenMP::OpenMP_C PkgConfig::OpenBLAS)

# Nothing reads errno or the floating-point flags after arithmetic; saying so lets it vectorise.
set(loops cpu/entries.c cpu/gather.c cpu/keys.c cpu/loops.c cpu/matmul.c cpu/reducers.c
    cpu/shortcuts.c)
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS
    "-fno-math-errno;-fno-trapping-math;$<$<NOT:$<BOOL:${GPUJOBD_SANITIZE}>>:-O3>")

add_subdirectory(cuda)
add_subdirectory(runner)
