#include "gpu/cuda/source.h"

#include <inttypes.h>
#include <stdio.h>

#include "gpu/cuda/formula.h"

#define TYPE_NAMES(DTYPE, T, U, ...) [DTYPE_##DTYPE] = {#T, #U},
static const struct {
    const char *name;
    const char *wrapping;
} types[DTYPE_COUNT] = {[DTYPE_BOOL] = {"uint8_t", "uint32_t"},
                        [DTYPE_FLOAT16] = {"uint16_t", "uint32_t"},
                        [DTYPE_BFLOAT16] = {"uint16_t", "uint32_t"},
                        [DTYPE_COMPLEX64] = {"complex64"},
                        [DTYPE_COMPLEX128] = {"complex128"},
                        FOR_EACH_INTEGER_TYPE(TYPE_NAMES, ) FOR_EACH_FLOAT_TYPE(TYPE_NAMES, )};

static const char *const mode_names[] = {
    [ACCESS_PACKED] = "ACCESS_PACKED",
    [ACCESS_REPEATED] = "ACCESS_REPEATED",
    [ACCESS_SCATTERED] = "ACCESS_SCATTERED",
};

static const char *const reducer_names[REDUCER_COUNT] = {
    [REDUCER_SUM] = "SUM",         [REDUCER_MINIMUM] = "MINIMUM",
    [REDUCER_MAXIMUM] = "MAXIMUM", [REDUCER_ARGMIN] = "ARGMIN",
    [REDUCER_ARGMAX] = "ARGMAX",   [REDUCER_DEVIATIONS] = "DEVIATIONS",
    [REDUCER_PRODUCT] = "PRODUCT", [REDUCER_WIDE_PRODUCT] = "WIDE_PRODUCT",
    [REDUCER_NORM] = "NORM",
};

const char *source_type(enum dtype dtype)
{
    return types[dtype].name;
}

static void write_cast(struct buffer *text, enum dtype from, enum dtype to, int operand)
{
    if (dtype_is_half(from))
        buffer_printf(text, "%s_to_float(v%d)", dtype_name(from), operand);
    else if (dtype_is_half(to))
        buffer_printf(text, "%s_from_float(v%d)", dtype_name(to), operand);
    else if (dtype_is_float(from) && !dtype_is_float(to))
        buffer_printf(text, "integer_from_real(v%d)", operand);
    else
        buffer_printf(text, "v%d", operand);
}

/* The function's code, in a lambda that gives it the names that it expects. */
static void write_function(struct buffer *text, const struct instruction *instruction,
                           enum dtype from)
{
    const struct function_info *info = function_info(instruction->function);
    buffer_printf(text,
                  "[](%s a, %s b) { using T = decltype(a); using U = %s; return %s; }(v%d, v%d)",
                  types[from].name, types[from].name, types[from].wrapping,
                  dtype_is_float(from) ? info->float_code : info->integer_code,
                  instruction->operands[0], instruction->operands[info->arity - 1]);
}

void source_write_statement(struct buffer *text, const struct formula *formula, int i,
                            bool is_finish)
{
    const struct instruction *instruction = &formula->code[i];
    const int *operands = instruction->operands;
    const char *type = types[instruction->dtype].name;
    buffer_printf(text, "    const %s v%d = ", type, i);
    if (instruction->function == FUNCTION_INPUT && is_finish)
        buffer_append_text(text, "reduced");
    else if (instruction->function == FUNCTION_INPUT)
        buffer_printf(text, "in.input%d.lanes[lane]", operands[0]);
    else if (instruction->function == FUNCTION_CONSTANT)
        buffer_printf(text, "constant<%s>(launch, %d)", type, operands[0]);
    else if (instruction->function == FUNCTION_LOOKUP)
        buffer_printf(text, "look_up<%s>(launch, %d, v%d)", type,
                      formula_table(formula, instruction), operands[0]);
    else if (instruction->function == FUNCTION_ACROSS)
        buffer_printf(text, "(known.term%d = v%d, known.result%d)", i, operands[0], i);
    else if (instruction->function == FUNCTION_COMPLEX)
        buffer_printf(text, "{v%d, v%d}", operands[0], operands[1]);
    else if (instruction->function == FUNCTION_REAL)
        buffer_printf(text, "v%d.real", operands[0]);
    else if (instruction->function == FUNCTION_IMAGINARY)
        buffer_printf(text, "v%d.imaginary", operands[0]);
    else if (instruction->function == FUNCTION_WHERE)
        buffer_printf(text, "v%d ? v%d : v%d", operands[0], operands[1], operands[2]);
    else if (instruction->function == FUNCTION_CAST)
        write_cast(text, formula->code[operands[0]].dtype, instruction->dtype, operands[0]);
    else
        write_function(text, instruction, formula->code[operands[0]].dtype);
    buffer_append_text(text, ";\n");
}

static void write_statements(struct buffer *text, const struct formula *formula, bool is_finish)
{
    for (int i = 0; i < formula->length; i++)
        source_write_statement(text, formula, i, is_finish);
}

static void write_formula(struct buffer *text, const struct formula *formula, bool is_finish)
{
    write_statements(text, formula, is_finish);
    buffer_printf(text, "    return v%d;\n}\n", formula->length - 1);
}

/* Each reduction along rows is a row fold, which has its instruction's number. */
static void write_row_folds(struct buffer *text, const struct formula *body)
{
    struct buffer list = {0};
    buffer_append_text(text, "#include \"gpu/ir/accumulators.h\"\n");
    for (int i = 0; i < body->length; i++) {
        const struct instruction *across = &body->code[i];
        if (across->function != FUNCTION_ACROSS)
            continue;
        enum reducer reducer = (enum reducer)across->operands[1];
        const char *type = types[across->dtype].name;
        buffer_printf(text, "DEFINE_%s(row_fold%d, %s)\n", reducer_names[reducer], i, type);
        buffer_printf(&list, " X(%d, %s, %" PRIu64 "ull)", i, type,
                      reducer_identity(reducer, across->dtype));
    }
    buffer_printf(text,
                  "#define FOR_EACH_ROW_FOLD(X)%s\n"
                  "#define DECLARE_ROW_FOLD(number, T, identity) T term##number, result##number;\n"
                  "struct row_folds { FOR_EACH_ROW_FOLD(DECLARE_ROW_FOLD) };\n",
                  list.failed ? "" : list.data);
    text->failed |= list.failed;
    buffer_free(&list);
}

static void write_body(struct buffer *text, const struct task *task)
{
    if (task_is_by_rows(task))
        write_row_folds(text, &task->body);
    bool is_group = task_is_group(task);
    buffer_printf(
        text,
        "template <int N>\n"
        "PORTABLE term_type body(const arguments &launch, const inputs<N> &in, int lane%s) {\n",
        task_is_by_rows(task) ? ", row_folds &known" : "");
    write_statements(text, &task->body, false);
    buffer_append_text(text, is_group ? "    return {" : "    return ");
    for (int i = 0; i < task->write_count; i++)
        buffer_printf(text, "%sv%d", i ? ", " : "", task_result(task, i));
    buffer_append_text(text, is_group ? "};\n}\n" : ";\n}\n");
}

static const char *term_type(const struct task *task, int write)
{
    return types[task->body.code[task_result(task, write)].dtype].name;
}

static void write_output_list(struct buffer *text, const struct task *task, const char *name,
                              bool has_stored, bool has_folded)
{
    buffer_printf(text, "#define FOR_EACH_%s(X)", name);
    for (int i = 0; i < task->write_count; i++) {
        if (task->kind == TASK_MAP || task_stores(task, i) ? has_stored : has_folded)
            buffer_printf(text, " X(%d, %s, %s)", i, term_type(task, i),
                          types[task->writes[i].dtype].name);
    }
    buffer_append_text(text, "\n");
}

static void write_outputs(struct buffer *text, const struct task *task)
{
    if (!task_is_group(task)) {
        buffer_printf(text, "typedef %s term_type;\ntypedef %s output_type;\n", term_type(task, 0),
                      types[task->writes->dtype].name);
        return;
    }
    buffer_printf(text, "#define OUTPUT_WORD %d\n",
                  CONSTANT_WORD(task->space.rank, task->input_count, task->constant_count));
    write_output_list(text, task, "OUTPUT", true, true);
    write_output_list(text, task, "STORED", true, false);
    write_output_list(text, task, "FOLDED", false, true);
    buffer_append_text(text, "#define FOR_EACH_FEED(X)");
    for (int i = 0; i < task->input_count; i++) {
        if (task->reads[i].fed_by)
            buffer_printf(text, " X(%d, %d)", task->reads[i].fed_by - 1, i);
    }
    buffer_append_text(text, "\n#include \"gpu/cuda/kernels/group.cuh\"\n");
}

/* In a group, each one's names end with its number. */
static void write_reducers(struct buffer *text, const struct task *task)
{
    buffer_append_text(text, "#include \"gpu/ir/accumulators.h\"\n");
    for (int i = 0; i < task->write_count; i++) {
        if (task_stores(task, i))
            continue;
        struct task member = task_member(task, i, &(struct access){0});
        char number[12] = "";
        if (task->folds)
            snprintf(number, sizeof number, "%d", i);
        buffer_printf(
            text,
            "DEFINE_%s(reducer%s, %s)\n"
            "PORTABLE %s finish%s(const arguments &launch, reducer%s_result_type reduced) {\n",
            reducer_names[member.reducer], number, term_type(task, i),
            types[member.writes->dtype].name, number, number);
        write_formula(text, &member.finish, true);
        if (task->folds)
            buffer_printf(text, "#define IDENTITY%d %" PRIu64 "ull\n", i, member.identity);
    }
}

/* Its words follow the reduce's: for each task, its inputs' and outputs' addresses and constants.
 */
static void write_epilogue(struct buffer *text, const struct task *task, int word)
{
    buffer_append_text(text,
                       "#define HAS_EPILOGUE\nPORTABLE void epilogue(const arguments &launch) {\n");
    for (; task; word += epilogue_word_count(task), task = task->epilogue) {
        /* A value may be read as another type than it was written as. */
        buffer_append_text(text, "asm volatile(\"\" ::: \"memory\");\n{\n");
        for (int i = 0; i < task->body.length; i++) {
            const struct instruction *instruction = &task->body.code[i];
            const char *type = types[instruction->dtype].name;
            int at = word + instruction->operands[0];
            if (instruction->function == FUNCTION_INPUT)
                buffer_printf(text, "    const auto v%d = *(%s *)launch.words[%d];\n", i, type, at);
            else if (instruction->function == FUNCTION_CONSTANT)
                buffer_printf(text, "    const auto v%d = same_bits<%s>(launch.words[%d]);\n", i,
                              type, at + task->input_count + task->write_count);
            else
                source_write_statement(text, &task->body, i, false);
        }
        for (int i = 0; i < task->write_count; i++)
            buffer_printf(text, "    *(%s *)launch.words[%d] = v%d;\n", term_type(task, i),
                          word + task->input_count + i, task_result(task, i));
        buffer_append_text(text, "}\n");
    }
    buffer_append_text(text, "}\n");
}

static int own_word_count(const struct task *task)
{
    return CONSTANT_WORD(task->space.rank, task->input_count, task->constant_count) +
           (task_is_group(task) ? task->write_count : 0);
}

static void write_definitions(struct buffer *text, const struct cuda_task *prepared,
                              int max_threads)
{
    const struct task *task = prepared->base.task;
    int words = own_word_count(task) + words_of_epilogues(task);
    buffer_printf(text,
                  "/* contract %d, fast math %d */\n"
                  "#define KEPT_RANK %d\n#define RANK %d\n#define INPUT_COUNT %d\n"
                  "#define WORD_COUNT %d\n#define ALONG_KEPT %d\n#define LANES %d\n"
                  "#define UNROLL %d\n#define MAX_THREADS %d\n#define IS_PLACED %d\n"
                  "#define LANES_APART %d\n#define COUNTS_IN_PACKS %d\n#define index_type %s\n"
                  "#define OUTPUT_MODE %s\n#define FOR_EACH_INPUT(X)",
                  prepared->source.may_contract, prepared->source.fast_math, task->kept.last,
                  task->space.rank, task->input_count, words, prepared->along_kept, prepared->lanes,
                  prepared->unroll, max_threads, task->is_placed, prepared->lanes_apart,
                  formula_counts_in_packs(prepared), formula_is_small(task) ? "int32_t" : "int64_t",
                  mode_names[formula_output_mode(prepared)]);
    for (int i = 0; i < task->input_count; i++) {
        const struct access *input = &task->reads[i];
        buffer_printf(text, " X(%d, %s, %s, %d)", i, types[input->dtype].name,
                      mode_names[formula_access_mode(prepared, input)],
                      input->value == VALUE_COUNTER);
    }
    if (task_mapped_axes(task) && task->write_count > 1)
        buffer_append_text(text, "\n#define MAY_REPLACE_INPUTS");
    buffer_append_text(text, "\n#include \"gpu/cuda/kernels/inputs.cuh\"\n");
    write_outputs(text, task);
}

void source_write_formula(struct cuda_task *prepared, const char *skeleton, int max_threads)
{
    const struct task *task = prepared->base.task;
    struct kernel_source *source = &prepared->source;
    struct buffer *text = &source->text;
    source->may_contract = task->options.may_contract;
    source->fast_math = task->options.fast_math;
    write_definitions(text, prepared, max_threads);
    write_body(text, task);
    source->entries[0] = skeleton;
    if (task->kind == TASK_REDUCE) {
        write_reducers(text, task);
        if (task->epilogue)
            write_epilogue(text, task->epilogue, own_word_count(task));
    } else if (task->kind == TASK_SCAN) {
        buffer_printf(text,
                      "typedef %s sum_type;\n"
                      "PORTABLE output_type finish(const arguments &launch, sum_type reduced) {\n",
                      types[dtype_of_running_sum(task->writes->dtype)].name);
        write_formula(text, &task->finish, true);
    } else if (task->kind == TASK_SCATTER) {
        buffer_append_text(text, "PORTABLE int64_t position(const arguments &launch, const "
                                 "inputs<1> &in, int lane) {\n");
        write_formula(text, &task->positions, false);
    }
    buffer_printf(text, "#include \"gpu/cuda/kernels/%s.cuh\"\n", skeleton);
}

void source_write_typed(struct cuda_task *prepared, const char *skeleton, int element_bytes)
{
    enum dtype dtype = dtype_unsigned(element_bytes);
    prepared->source.entries[0] = skeleton;
    buffer_printf(&prepared->source.text,
                  "#include \"gpu/base/portable.h\"\ntypedef %s T;\ntypedef %s U;\n"
                  "#include \"gpu/cuda/kernels/%s.cuh\"\n",
                  types[dtype].name, types[dtype].wrapping, skeleton);
}
