#include "gpu/ir/print.h"

#include <ctype.h>

#include "gpu/array/scalar.h"
#include "gpu/base/macros.h"

static const char *const reducer_names[] = {
    [REDUCER_SUM] = "sum",       [REDUCER_MINIMUM] = "min",
    [REDUCER_MAXIMUM] = "max",   [REDUCER_ARGMIN] = "argmin",
    [REDUCER_ARGMAX] = "argmax", [REDUCER_DEVIATIONS] = "deviations",
    [REDUCER_PRODUCT] = "prod",  [REDUCER_WIDE_PRODUCT] = "prod",
    [REDUCER_NORM] = "norm",     [REDUCER_NONE] = "",
};
_Static_assert(COUNT_OF(reducer_names) == REDUCER_COUNT, "each reducer has a name");

#define NAME_OF(ID, ...) [FUNCTION_##ID] = #ID,
static const char *const function_names[FUNCTION_COUNT] = {
    [FUNCTION_LOOKUP] = "LOOKUP", [FUNCTION_COMPLEX] = "COMPLEX",
    [FUNCTION_REAL] = "REAL",     [FUNCTION_IMAGINARY] = "IMAG",
    [FUNCTION_WHERE] = "WHERE",   FOR_EACH_FUNCTION(NAME_OF, NAME_OF, NAME_OF)};

static void print_call(struct buffer *text, const struct instruction *instruction, int first)
{
    buffer_append_text(text, instruction->function == FUNCTION_ACROSS ? "row_" : "");
    const char *name =
        instruction->function == FUNCTION_ACROSS ? reducer_names[instruction->operands[1]]
        : instruction->function == FUNCTION_CAST ? dtype_name(instruction->dtype)
                                                 : function_names[instruction->function];
    for (; *name; name++)
        buffer_append(text, &(char){(char)tolower(*name)}, 1);
    for (int n = 0; n < function_info(instruction->function)->arity; n++)
        buffer_printf(text, "%st%d", n ? ", " : "(", first + instruction->operands[n]);
    buffer_append_text(text, ")");
}

/* Its instructions are numbered from `first`. */
static void print_formula(struct buffer *text, const struct task *task,
                          const struct formula *formula, int first)
{
    for (int i = 0; i < formula->length; i++) {
        const struct instruction *instruction = &formula->code[i];
        int operand = instruction->operands[0];
        buffer_printf(text, "%st%d = ", first + i ? "; " : "", first + i);
        if (instruction->function == FUNCTION_CONSTANT)
            buffer_printf(
                text, "%s(%s)", dtype_name(instruction->dtype),
                scalar_text(scalar_load(instruction->dtype, &task->constants[operand])).text);
        else if (instruction->function != FUNCTION_INPUT)
            print_call(text, instruction, first);
        else if (formula == &task->body || task->kind == TASK_SCATTER)
            buffer_printf(text, "reads[%d]", operand);
        else
            buffer_printf(text, "%s(t%d)",
                          task->kind == TASK_SCAN ? "cumsum" : reducer_names[task->reducer],
                          task->body.length - 1);
    }
}

void print_formulas(struct buffer *text, const struct task *task)
{
    print_formula(text, task, &task->body, 0);
    for (int i = 0, next = task->body.length; i < task->write_count; i++) {
        struct task member = task_member(task, i, &(struct access){0});
        print_formula(text, &member, &member.finish, next);
        next += member.finish.length;
        if (task->write_count > 1)
            buffer_printf(text, "; writes[%d] = t%d", i,
                          member.finish.length ? next - 1 : task_result(task, i));
    }
    if (task->kind == TASK_SCATTER)
        buffer_printf(text, "; writes[0][t%d] = t%d",
                      task->body.length + task->positions.length - 1, task->body.length - 1);
}
