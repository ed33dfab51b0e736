/* Compiles the generated kernels, which NVRTC does without a GPU. */

#include <stdio.h>

#include "api/describe.h"
#include "api/formats/json/document.h"
#include "gpu/base/hash.h"
#include "gpu/cuda/prepared.h"
#include "gpu/ops/table.h"
#include "tests/unit/support.h"

#define MAX_SOURCES 2048

static const struct device_info hopper = {
    .identity.memory_bytes = 80LL << 30,
    .compute_capability = 90,
    .multiprocessors = 132,
    .max_threads_per_multiprocessor = 2048,
    .peak_bytes_per_s = 3.35e12,
    .peak_flops_per_s = {67e12, 33e12, 989e12, 67e12},
};

static int leaps_planned;

/* Many ops and dtypes share a kernel. */
static bool is_new(const struct buffer *text, int compute_capability)
{
    static uint64_t seen[MAX_SOURCES];
    static int count;
    uint64_t hash = hash_add(HASH_START, text->data, text->length) + (uint64_t)compute_capability;
    for (int i = 0; i < count; i++) {
        if (seen[i] == hash)
            return false;
    }
    cr_assert_lt(count, MAX_SOURCES);
    seen[count++] = hash;
    return true;
}

/* It frees the text. */
static void compile_source(struct kernel_source *source, int compute_capability, const char *body)
{
    struct buffer cubin = {0};
    struct error error = {0};
    if (source->entries[0] && is_new(&source->text, compute_capability)) {
        cr_assert(compiler_compile(source, compute_capability, &cubin, &error), "%s: %s\n%s", body,
                  error.message, source->text.data);
        cr_assert_arr_eq(cubin.data, "\177ELF", 4);
    }
    buffer_free(&cubin);
    buffer_free(&source->text);
}

/* Returns false if the job is refused for its dtype, as subtracting bools is. */
static bool compile_job(const char *body, enum dtype dtype, int compute_capability)
{
    const struct named_array arrays[] = {
        {"v", dtype, {1, {100003}}},
        {"m", dtype, {2, {512, 512}}},
        {"row", dtype, {1, {512}}},
        {"column", dtype, {2, {512, 1}}},
        {"odd", dtype, {3, {7, 33, 101}}},
        {"rows", dtype, {2, {2000, 17}}},
        {"cube", dtype, {3, {200, 250, 240}}},
        {0},
    };
    struct bound_job job;
    bool is_bound = bind_job(&job, body, arrays);
    cr_assert(is_bound || job.error.code == ERROR_DTYPE_MISMATCH, "%s: %s", body,
              job.error.message);
    for (int n = 0; is_bound && n < job.program.task_count; n++) {
        const struct task *task = job.program.tasks[n];
        struct cuda_task prepared = {{.task = task}};
        cuda_plan(&prepared, &hopper);
        leaps_planned += prepared.base.leap > 0;
        compile_source(&prepared.source, compute_capability, body);
        compile_source(&prepared.leap_source, compute_capability, body);
    }
    free_job(&job);
    return is_bound;
}

/* The op's example, with the made-up arrays for operands and the dtype wherever it takes one. */
static json_t *example_in(const struct op *op, enum dtype dtype)
{
    json_t *job = describe_example(op);
    json_object_set_new(job, "out", json_string("out"));
    for (const struct parameter *parameter = op->parameters; parameter->name; parameter++) {
        bool is_array = strcmp(parameter->name, "a") == 0 || strcmp(parameter->name, "b") == 0;
        if (is_array)
            json_object_set_new(job, parameter->name,
                                json_string(strcmp(op->name, "dot") ? "m" : "v"));
        else if (parameter->type == PARAMETER_DTYPE && strcmp(op->name, "cast") != 0)
            json_object_set_new(job, parameter->name, json_string(dtype_name(dtype)));
    }
    json_t *changes = NULL;
    if (strcmp(op->name, "fill") == 0)
        changes = json_pack("{si}", "value", 1);
    else if (strcmp(op->name, "full") == 0)
        changes = json_pack("{si}", "fill_value", 1);
    else if (strcmp(op->name, "arange") == 0)
        changes = json_pack("{si si}", "stop", 2, "step", 1);
    else if (strcmp(op->name, "eval") == 0)
        changes = json_pack("{s{ss si}}", "vars", "x", "v", "k", 2);
    else if (strcmp(op->name, "random") == 0 && !dtype_is_float(dtype))
        changes = json_pack("{ss si}", "distribution", "integers", "high", 2);
    json_object_update_new(job, changes);
    return job;
}

static void compile_every_op(enum dtype first, enum dtype last)
{
    for (enum dtype dtype = first; dtype <= last; dtype++) {
        /* The ops from "zeros" on are composed of the same kinds of kernel. */
        for (int i = 0; strcmp(op_at(i)->name, "zeros") != 0; i++) {
            /* One of a run of like ops will do; a test below has every function. */
            if (i > 0 && strcmp(op_at(i)->summary, op_at(i - 1)->summary) == 0)
                continue;
            json_t *job = example_in(op_at(i), dtype);
            char *body = json_dumps(job, 0);
            cr_assert(compile_job(body, dtype, 90), "%s in %s", body, dtype_name(dtype));
            free(body);
            json_decref(job);
        }
    }
}

Test(kernels, every_op_in_bool_and_signed_integers)
{
    compile_every_op(DTYPE_BOOL, DTYPE_INT64);
}

Test(kernels, every_op_in_unsigned_integers)
{
    compile_every_op(DTYPE_UINT8, DTYPE_UINT64);
}

Test(kernels, every_op_in_floats)
{
    compile_every_op(DTYPE_FLOAT16, DTYPE_FLOAT64);
}

static bool compile_expression(const char *expression, enum dtype dtype)
{
    struct buffer body = {0};
    buffer_printf(&body, "{\"op\":\"eval\",\"out\":\"out\",\"expr\":\"%s\"}", expression);
    bool is_bound = compile_job(body.data, dtype, 90);
    buffer_free(&body);
    return is_bound;
}

Test(kernels, every_function_and_cast_in_every_dtype)
{
    for (enum dtype dtype = 0; dtype <= DTYPE_FLOAT64; dtype++) {
        struct buffer all = {0};
        buffer_append_text(&all, "where(v,v,v)");
        for (enum function function = 0; function < FUNCTION_COUNT; function++) {
            const struct function_info *info = function_info(function);
            bool is_refused = dtype_is_float(dtype)
                                  ? !info->float_code
                                  : dtype == DTYPE_BOOL && (function == FUNCTION_SUBTRACT ||
                                                            function == FUNCTION_NEGATIVE);
            if (info->name && !is_refused)
                buffer_printf(&all, "+%s(v%s)", info->name, info->arity == 2 ? ",v" : "");
        }
        for (enum dtype target = 0; target < DTYPE_COUNT; target++)
            buffer_printf(&all, "+%s(v)", dtype_name(target));
        cr_assert(compile_expression(all.data, dtype), "%s", dtype_name(dtype));
        buffer_free(&all);
    }
}

Test(kernels, every_layout)
{
    static const char *const expressions[] = {
        "m+row",
        "m*column",
        "sum(m*row,axis=0)",
        "argmax(m,axis=0)",
        "std(m,axis=0)",
        "max(odd,axis=1)",
        "var(odd,axis=(0,2))",
        "m-mean(m)",
        "m[1:,1:]+m[:-1,:-1]",
        "m+m.T",
        "v[1:]-v[:-1]",
        "roll(m,(1,2),(0,1))",
        "sum(roll(v,1)*v)",
        "cumsum(m,0)",
        "cumsum(odd,1)",
    };
    static const enum dtype dtypes[] = {DTYPE_UINT8, DTYPE_FLOAT16, DTYPE_FLOAT64};
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        for (size_t j = 0; j < COUNT_OF(dtypes); j++)
            cr_assert(compile_expression(expressions[i], dtypes[j]), "%s", expressions[i]);
    }
}

Test(kernels, groups_and_repeats)
{
    /* clang-format off */
    static const char *const jobs[] = {
        JSON({"steps":[{"op":"eval","expr":"m+1","out":"a"},{"op":"eval","expr":"a>m","out":"b"}]}),
        JSON({"steps":[{"op":"eval","expr":"roll(m,1,1)","out":"a"},
                       {"op":"eval","expr":"a*1j","out":"b"}]}),
        JSON({"steps":[{"op":"eval","expr":"m*m+row","out":"m"}],"iterations":9}),
        JSON({"op":"eval","expr":"std(v)+argmax(v)+max(v)+any(v)"}),
        JSON({"op":"eval","expr":"exp(m-max(m,axis=1)[:,None])/std(m,1)[:,None]","out":"a"}),
        JSON({"op":"eval","expr":"v[:4001]/norm(float64(v[:4001]))+all(v[:4001])","out":"a"}),
        JSON({"op":"eval","expr":"mean(m,0)+min(m,axis=0)"}),
        JSON({"steps":[{"op":"eval","expr":"m*1j","out":"a"},{"op":"eval","expr":"max(m)"}]}),
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        cr_assert(compile_job(jobs[i], DTYPE_FLOAT32, 90), "%s", jobs[i]);
}

Test(kernels, epilogues)
{
    /* clang-format off */
    const char *job = JSON({"until":"abs(s) < 2","steps":[{"op":"eval","expr":"sum(v)","out":"t"},
        {"op":"eval","expr":"t / 3 + 1j","out":"s"},{"op":"eval","expr":"v * abs(s)","out":"w"}]});
    /* clang-format on */
    cr_assert(compile_job(job, DTYPE_FLOAT16, 90));
    cr_assert(compile_job(job, DTYPE_FLOAT64, 90));
}

Test(kernels, small_factorisations)
{
    /* clang-format off */
    const char *job = JSON({"op":"eval","out":"w",
        "expr":"solve(cholesky(odd[:,:3,:3]), eigvalsh(odd[0,:3,:3]))"});
    /* clang-format on */
    cr_assert(compile_job(job, DTYPE_FLOAT64, 90));
    cr_assert(compile_job(job, DTYPE_COMPLEX128, 90));
}

Test(kernels, stencils)
{
    /* clang-format off */
    static const char *const jobs[] = {
        JSON({"iterations":99,"steps":[
            {"op":"eval","expr":"m[2:,1:]+m[:-2,:-1]+row[1:]","out":"m[1:-1,1:]"}]}),
        JSON({"iterations":99,"steps":[{"op":"eval","expr":"v+roll(v,2)","out":"v"}]}),
        JSON({"iterations":99,"steps":[{"op":"eval","out":"cube[1:,1:,1:]",
            "expr":"cube[:-1,1:,1:]+cube[1:,:-1,1:]+cube[1:,1:,:-1]"}]}),
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        cr_assert(compile_job(jobs[i], i ? DTYPE_FLOAT64 : DTYPE_FLOAT32, 90), "%s", jobs[i]);
        cr_assert_eq(leaps_planned, (int)i + 1, "%s", jobs[i]);
    }
}

Test(kernels, complex_numbers_in_every_skeleton)
{
    static const char *const expressions[] = {"exp(m)*row+2j",
                                              "m+m.T",
                                              "m[1:,1:]/m[:-1,:-1]",
                                              "roll(m,1,1)",
                                              "sum(m*row,0)",
                                              "var(odd,2)",
                                              "cumsum(m,0)",
                                              "cumsum(v)+cumsum(rows,1)[0,0]",
                                              "m@m",
                                              "histogram(abs(v))[0]",
                                              "sort(v)"};
    for (enum dtype dtype = DTYPE_COMPLEX64; dtype <= DTYPE_COMPLEX128; dtype++) {
        for (size_t i = 0; i < COUNT_OF(expressions); i++)
            cr_assert(compile_expression(expressions[i], dtype), "%s", expressions[i]);
        cr_assert(compile_job(JSON({"op" : "eval", "expr" : "1j", "out" : "v[[1,2]]"}), dtype, 90));
    }
}

static void compile_every_skeleton(int compute_capability)
{
    /* clang-format off */
    static const char *const jobs[] = {
        JSON({"op":"random","shape":[9],"distribution":"normal","dtype":"bfloat16"}),
        JSON({"op":"eval","expr":"float16(m)/m","fast_math":true,"block":1000,"out":"a"}),
        JSON({"op":"integrate","expr":"1/x","from":1,"to":2,"n":1e9}),
        JSON({"op":"integrate","expr":"1/x","from":1,"to":2,"n":1e9,"fast_math":true}),
        JSON({"op":"matmul","a":"m","b":"m","out":"a"}),
        JSON({"op":"transpose","a":"m","out":"a"}),
        JSON({"op":"eval","expr":"m[2:,1:]","out":"m[1:-1,:-1]"}),
        JSON({"op":"cumsum","a":"v","out":"a"}),
        JSON({"op":"cumsum","a":"odd","axis":0,"out":"a"}),
        JSON({"op":"cumsum","a":"rows","axis":1,"out":"a"}),
        JSON({"op":"sort","a":"m","out":"a"}),
        JSON({"op":"histogram","a":"v"}),
        JSON({"steps":[{"op":"eval","expr":"iteration","out":"v[iteration]"},
                       {"op":"eval","expr":"m[0,k:k+2]*2","out":"m[k,k:k+2]"}],
              "iterations":2,"counter":"k"}),
        JSON({"op":"histogram","a":"v","bins":[0,1,5]}),
        JSON({"steps":[{"op":"cast","a":"m","dtype":"float32","out":"a"},
                       {"op":"matmul","a":"a","b":"a","precision":"tf32x3","out":"a"}]}),
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        cr_assert(compile_job(jobs[i], DTYPE_INT32, compute_capability), "%s", jobs[i]);
}

Test(kernels, composed_ops)
{
    static const char *const expressions[] = {
        "norm(m)+norm(m,axis=0)", "prod(m,0)", "nextafter(v,0)", "searchsorted(row,v)",
        "convolve2d(m,m[:3,:3])",
    };
    for (size_t i = 0; i < COUNT_OF(expressions); i++)
        cr_assert(compile_expression(expressions[i], DTYPE_FLOAT64), "%s", expressions[i]);
}

Test(kernels, every_skeleton_for_the_oldest_architecture)
{
    compile_every_skeleton(CUDART_VERSION < 13000 ? 70 : 75);
}

/* The other tests cover Hopper. */
Test(kernels, for_the_other_major_architectures)
{
    compile_every_skeleton(86);
    if (CUDART_VERSION >= 12080)
        compile_every_skeleton(120);
}
