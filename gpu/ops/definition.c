#include "gpu/ops/definition.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/array/name.h"
#include "gpu/expr/syntax_argument.h"
#include "gpu/ops/table.h"

#define MAX_LOCALS 24

/* One run of a definition. */
struct frame {
    struct scope scope;
    struct call call; /* with the arguments below */
    struct argument arguments[OP_MAX_PARAMETERS];
    struct expr *operands[OP_MAX_PARAMETERS]; /* each bound once, at its first use */
    struct {
        const char *name;
        struct expr *tree;
    } locals[MAX_LOCALS];
    int local_count;
    struct arena syntax;
    struct expr *result;
};

/* The name may be the start of a line. */
static bool is_named(const char *text, const char *name)
{
    size_t length = name_span(text);
    return length == name_span(name) && strncmp(text, name, length) == 0;
}

/* Moves past the word, if the text starts with it. */
static bool take(const char **text, const char *word)
{
    bool starts = strncmp(*text, word, strlen(word)) == 0;
    *text += starts ? strlen(word) : 0;
    return starts;
}

static struct expr *find_local(const struct frame *frame, const char *name)
{
    for (int i = frame->local_count - 1; i >= 0; i--) {
        if (is_named(frame->locals[i].name, name))
            return frame->locals[i].tree;
    }
    return NULL;
}

static const struct parameter *find_parameter(struct scope *scope, const char *name,
                                              const struct argument **argument)
{
    const struct frame *frame = (struct frame *)scope;
    const struct parameter *parameters = frame->call.op->parameters;
    for (int i = 0; parameters[i].name; i++) {
        *argument = &frame->arguments[i];
        if (is_named(parameters[i].name, name))
            return find_local(frame, name) ? NULL : &parameters[i];
    }
    return NULL;
}

static struct expr *find(struct scope *scope, struct builder *builder, const char *name)
{
    struct frame *frame = (struct frame *)scope;
    const struct argument *argument = NULL;
    const struct parameter *parameter = find_parameter(scope, name, &argument);
    if (!parameter) {
        assert(find_local(frame, name));
        return find_local(frame, name);
    }
    int n = (int)(argument - frame->arguments);
    if (parameter->type == PARAMETER_BOOLEAN)
        return expr_number(builder, scalar_bool(argument->boolean));
    if (!argument->is_given)
        return call_fail(&frame->call, n, ERROR_INVALID_EXPRESSION, "%s cannot be None",
                         parameter->name);
    if (parameter->type == PARAMETER_COUNT || parameter->type == PARAMETER_AXIS)
        return expr_integer(builder, argument->count);
    if (parameter->type != PARAMETER_OPERAND)
        return expr_number(builder, argument->number);
    if (!frame->operands[n])
        frame->operands[n] = call_operand(&frame->call, n);
    return frame->operands[n];
}

static const struct syntax *parse(struct frame *frame, const char *text, size_t length)
{
    struct error *error = frame->call.builder->error;
    const char *source = arena_copy(&frame->syntax, text, length, error);
    return source ? syntax_parse(source, op_find_any_function, &frame->syntax, error) : NULL;
}

static struct expr *evaluate(struct frame *frame, const char *text, size_t length)
{
    const struct syntax *syntax = parse(frame, text, length);
    return syntax ? syntax_bind(syntax, &frame->scope, frame->call.builder) : NULL;
}

static struct expr *test(struct frame *frame, const char *condition, size_t length)
{
    struct builder *builder = frame->call.builder;
    const char *word = condition + name_span(condition);
    if (!take(&word, " is "))
        return evaluate(frame, condition, length);
    bool is_negated = take(&word, "not ");
    const struct argument *argument = NULL;
    const struct parameter *parameter = find_parameter(&frame->scope, condition, &argument);
    bool holds = false;
    if (is_named(word, "None")) {
        holds = parameter && !argument->is_given;
    } else if (parameter && parameter->choices) {
        holds = is_named(word, parameter->choices[argument->choice]);
    } else {
        const struct expr *a = find(&frame->scope, builder, condition);
        if (!a)
            return NULL;
        holds = is_named(word, "bare")      ? expr_is_weak(a)
                : is_named(word, "inexact") ? dtype_is_inexact(a->dtype)
                : is_named(word, "complex") ? dtype_is_complex(a->dtype)
                                            : a->dtype == DTYPE_BOOL;
    }
    return expr_number(builder, scalar_bool(holds != is_negated));
}

/* A mismatch goes on to give the shapes of the operands that the definition has looked at. */
static struct error describe_fault(const struct frame *frame, const char *text)
{
    struct error fault = {0};
    enum error_code code = take(&text, "shape_mismatch: ")    ? ERROR_SHAPE_MISMATCH
                           : take(&text, "dtype_mismatch: ")  ? ERROR_DTYPE_MISMATCH
                           : take(&text, "invalid_data: ")    ? ERROR_INVALID_DATA
                           : take(&text, "invalid_request: ") ? ERROR_INVALID_REQUEST
                                                              : ERROR_INTERNAL;
    error_set(&fault, code, "%s", text);
    for (int i = 0; code == ERROR_SHAPE_MISMATCH && i < OP_MAX_PARAMETERS; i++) {
        if (frame->operands[i])
            error_append(&fault, "; %s is %s", frame->call.op->parameters[i].name,
                         shape_text(&frame->operands[i]->shape).text);
    }
    return fault;
}

static bool give_results(struct frame *frame, const char *text)
{
    const struct syntax *syntax = parse(frame, text, strlen(text));
    if (!syntax)
        return false;
    syntax = syntax->kind == SYNTAX_TUPLE ? syntax->first : syntax;
    struct builder *builder = frame->call.builder;
    for (int n = 0; syntax; syntax = syntax->next, n++) {
        struct expr *tree = syntax_bind(syntax, &frame->scope, builder);
        /* A function's result is never bare. */
        tree = tree ? expr_cast(builder, tree, tree->dtype) : NULL;
        if (!tree)
            return false;
        *(n ? &frame->call.further[n - 1] : &frame->result) = tree;
    }
    return true;
}

static bool assign(struct frame *frame, const char *line)
{
    const char *text = strstr(line, " = ") + strlen(" = ");
    struct expr *trees[OP_MAX_RESULTS] = {NULL};
    if (line[name_span(line)] == ',') {
        char picked[200]; /* as the parser wants it */
        int length = snprintf(picked, sizeof picked, "%s[0]", text);
        const struct syntax *call = parse(frame, picked, (size_t)length);
        if (!call || !syntax_bind_call(call, &frame->scope, frame->call.builder, trees))
            return false;
    } else {
        trees[0] = evaluate(frame, text, strlen(text));
    }
    for (int n = 0; n == 0 || take(&line, ", "); n++, line += name_span(line)) {
        assert(frame->local_count < MAX_LOCALS);
        frame->locals[frame->local_count].name = line;
        frame->locals[frame->local_count++].tree = trees[n];
    }
    return trees[0];
}

static bool run_line(struct frame *frame, const char *line)
{
    struct builder *builder = frame->call.builder;
    while (take(&line, "if ")) {
        size_t length = (size_t)(strstr(line, ": ") - line);
        struct expr *condition = test(frame, line, length);
        line += length + strlen(": ");
        if (!condition)
            return false;
        if (!expr_is_weak(condition)) {
            bool blames = is_named(line, "blame");
            assert(blames || is_named(line, "raise"));
            struct error fate = describe_fault(frame, strchr(line, ' ') + 1);
            return (blames ? lower_batch_alarm : lower_alarm)(builder, condition, &fate);
        }
        if (scalar_to_double(expr_fix(condition)) == 0)
            return true;
    }
    if (take(&line, "return "))
        return give_results(frame, line);
    if (take(&line, "check ")) {
        struct expr **residual = frame->call.residual;
        return !residual || (*residual = evaluate(frame, line, strlen(line)));
    }
    if (take(&line, "raise ")) {
        struct error fault = describe_fault(frame, line);
        return error_adopt(builder->error, &fault);
    }
    return assign(frame, line);
}

static bool take_arguments(struct frame *frame, const struct call *call)
{
    const struct parameter *parameter = call->op->parameters;
    for (int i = 0; parameter->name; i++, parameter++) {
        struct argument *argument = &frame->arguments[i];
        *argument = call->arguments[i];
        if (argument->is_given || argument->is_none || !parameter->fallback)
            continue;
        const struct syntax *syntax =
            parse(frame, parameter->fallback, strlen(parameter->fallback));
        if (!syntax || !syntax_argument(syntax, parameter, &frame->scope, call->builder, argument))
            return false;
    }
    return true;
}

/* The user wrote neither the definition's columns nor its callees' parameters. */
static void hide_definition(const struct call *call)
{
    struct error *error = call->builder->error;
    const char *message = error->message;
    while (take(&message, "at column "))
        message = strchr(message, ' ') + 1;
    memmove(error->message, message, strlen(message) + 1);
    const struct parameter *parameter = call->op->parameters;
    while (parameter->name && strcmp(parameter->name, error->field) != 0)
        parameter++;
    *error->field = '\0';
    error_blame(error, (parameter->name ? parameter : call->op->parameters)->name);
}

struct expr *definition_build(const struct call *call)
{
    struct frame *frame = allocate_zeroed(sizeof *frame, call->builder->error);
    if (!frame)
        return NULL;
    frame->scope = (struct scope){find, .parameter = find_parameter};
    frame->call = *call;
    frame->call.arguments = frame->arguments;
    bool ok = take_arguments(frame, call);
    for (const char *const *line = call->op->definition; ok && !frame->result; line++)
        ok = run_line(frame, *line);
    struct expr *result = ok ? frame->result : NULL;
    if (!ok)
        hide_definition(call);
    arena_free(&frame->syntax);
    free(frame);
    return result;
}

struct expr *definition_call(struct builder *builder, const char *name, struct expr *const *trees,
                             int count)
{
    struct argument arguments[OP_MAX_PARAMETERS] = {0};
    for (int i = 0; i < count; i++) {
        if (!trees[i])
            return NULL;
        arguments[i] = (struct argument){true, .operand = {OPERAND_TREE, .tree = trees[i]}};
    }
    const struct op *op = op_find_any_function(name, builder->error);
    return op ? op->build(&(struct call){op, arguments, .builder = builder}) : NULL;
}
