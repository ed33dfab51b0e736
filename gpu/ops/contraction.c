/* Sums of products over labelled axes: einsum, and what comes down to it. */

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "gpu/expr/arrange.h"
#include "gpu/expr/product.h"
#include "gpu/expr/statistic.h"
#include "gpu/ops/definition.h"

#define MAX_FACTORS 32
/* A label is a letter. The axes that "..." stands for count up from 1, the last first. */
#define LABEL_COUNT 128

struct labels {
    char text[3 * SHAPE_MAX_RANK + 1];
};

struct factor {
    struct expr *tree;
    struct labels labels; /* one for each axis */
};

struct contraction {
    struct builder *builder;
    struct factor factors[MAX_FACTORS];
    int count;
    struct labels output;
    int64_t extents[LABEL_COUNT];
};

static void add_label(struct labels *labels, char label)
{
    labels->text[strlen(labels->text)] = label;
}

static bool has(const struct labels *labels, char label)
{
    return strchr(labels->text, label);
}

/* The first's labels, then the second's, each once. */
static struct labels either(struct labels first, struct labels second)
{
    struct labels all = {0};
    for (int i = 0; i < 2; i++) {
        for (const char *label = (i ? &second : &first)->text; *label; label++) {
            if (!has(&all, *label))
                add_label(&all, *label);
        }
    }
    return all;
}

/* Those of the labels that are among the others, or those that are not. */
static struct labels among(struct labels labels, struct labels others, bool are_among)
{
    struct labels some = {0};
    for (const char *label = labels.text; *label; label++) {
        if (has(&others, *label) == are_among)
            add_label(&some, *label);
    }
    return some;
}

static double elements_of(const struct contraction *sum, struct labels labels)
{
    double elements = 1;
    for (const char *label = labels.text; *label; label++)
        elements *= (double)sum->extents[(int)*label];
    return elements;
}

static bool find_shape(const struct contraction *sum, struct labels labels, struct shape *shape)
{
    *shape = (struct shape){(int)strlen(labels.text)};
    if (shape->rank > SHAPE_MAX_RANK)
        return fail(sum->builder->error, ERROR_SHAPE_MISMATCH,
                    "the product would have more than %d dimensions", SHAPE_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->extents[axis] = sum->extents[(int)labels.text[axis]];
    return shape_check(shape, sum->builder->error);
}

/* The factor with an axis for each of the labels. A label that it has twice gives a diagonal. */
static struct expr *align(const struct contraction *sum, const struct factor *factor,
                          struct labels labels)
{
    struct shape shape;
    if (!find_shape(sum, labels, &shape))
        return NULL;
    unsigned sources[SHAPE_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        for (int old = 0; factor->labels.text[old]; old++)
            sources[axis] |= (unsigned)(factor->labels.text[old] == labels.text[axis]) << old;
    }
    return arrange_axes(sum->builder, factor->tree, &shape, sources);
}

/* The labels of two factors that the output or a third has too. */
static struct labels still_needed(const struct contraction *sum, int a, int b)
{
    struct labels own = either(sum->factors[a].labels, sum->factors[b].labels);
    struct labels needed = among(sum->output, own, true);
    for (int i = 0; i < sum->count; i++) {
        if (i != a && i != b)
            needed = either(needed, among(own, sum->factors[i].labels, true));
    }
    return needed;
}

/* The sum of a * b over their last axes. */
static struct expr *sum_products(struct builder *builder, struct expr *a, struct expr *b, int count)
{
    const struct expr *product = expr_binary(builder, FUNCTION_MULTIPLY, a, b);
    if (!product)
        return NULL;
    struct shape shape = product->shape;
    shape.rank -= count;
    struct reduction sums = statistic_sum_of_products(builder, a, b, ~0U << shape.rank);
    return statistic_lower(builder, &sums, &shape);
}

/* Takes diagonals, and sums over the labels that only this factor has. */
static void simplify(struct contraction *sum, int n)
{
    struct factor *factor = &sum->factors[n];
    struct labels needed = still_needed(sum, n, n);
    struct labels summed = among(either(factor->labels, needed), needed, false);
    if (!*summed.text) {
        needed = either(factor->labels, needed);
        *factor = (struct factor){align(sum, factor, needed), needed};
        return;
    }
    struct expr *terms = align(sum, factor, either(needed, summed));
    struct expr *one = terms ? expr_constant(sum->builder, scalar_integer(1), terms->dtype) : NULL;
    *factor =
        (struct factor){sum_products(sum->builder, terms, one, (int)strlen(summed.text)), needed};
}

static struct expr *as_matrices(const struct contraction *sum, const struct factor *factor,
                                struct labels batch, struct labels rows, struct labels columns)
{
    struct expr *tree = align(sum, factor, either(either(batch, rows), columns));
    struct shape shape = {3};
    for (int axis = 0; tree && axis < 3; axis++) {
        struct shape group;
        find_shape(sum, axis == 0 ? batch : axis == 1 ? rows : columns, &group);
        shape.extents[axis] = shape_elements(&group);
    }
    return tree ? arrange_reshape(sum->builder, tree, &shape) : NULL;
}

static struct factor multiply(const struct contraction *sum, const struct factor *a,
                              const struct factor *b, struct labels needed)
{
    struct labels shared = among(a->labels, b->labels, true);
    struct labels summed = among(shared, needed, false);
    struct labels rows = among(a->labels, shared, false);
    struct labels columns = among(b->labels, shared, false);
    if (!*summed.text || !*rows.text || !*columns.text) {
        struct expr *left = align(sum, a, either(needed, summed));
        struct expr *right = align(sum, b, either(needed, summed));
        return (struct factor){
            *summed.text ? sum_products(sum->builder, left, right, (int)strlen(summed.text))
                         : expr_binary(sum->builder, FUNCTION_MULTIPLY, left, right),
            needed};
    }
    struct labels batch = among(shared, needed, true);
    struct factor product = {NULL, either(either(batch, rows), columns)};
    struct expr *left = as_matrices(sum, a, batch, rows, summed);
    struct expr *right = as_matrices(sum, b, batch, summed, columns);
    struct shape shape;
    if (find_shape(sum, product.labels, &shape))
        product.tree = arrange_reshape(sum->builder,
                                       product_of(sum->builder, left, right, false, false), &shape);
    return product;
}

/* Multiplies two factors at a time: always the two whose product frees the most memory. */
static struct expr *contract(struct contraction *sum)
{
    enum dtype dtype = DTYPE_BOOL;
    for (int i = 0; i < sum->count; i++)
        dtype = dtype_promote(dtype, sum->factors[i].tree->dtype);
    for (int i = 0; i < sum->count; i++) {
        sum->factors[i].tree = expr_cast(sum->builder, sum->factors[i].tree, dtype);
        simplify(sum, i);
    }
    struct factor *factors = sum->factors;
    while (sum->count > 1 && !error_is_set(sum->builder->error)) {
        int best[] = {0, 1};
        double least = INFINITY;
        for (int a = 0; a < sum->count; a++) {
            for (int b = a + 1; b < sum->count; b++) {
                double growth = elements_of(sum, still_needed(sum, a, b)) -
                                elements_of(sum, factors[a].labels) -
                                elements_of(sum, factors[b].labels);
                if (growth < least) {
                    least = growth;
                    best[0] = a;
                    best[1] = b;
                }
            }
        }
        factors[best[0]] = multiply(sum, &factors[best[0]], &factors[best[1]],
                                    still_needed(sum, best[0], best[1]));
        factors[best[1]] = factors[--sum->count];
    }
    return error_is_set(sum->builder->error) ? NULL : align(sum, factors, sum->output);
}

/*
 * Reads labels up to a comma, an arrow or the end. "..." stands for `spare` axes, or if that is
 * negative, for those of `rank` that have no letter. False if anything else is there.
 */
static bool read_labels(const char **text, int rank, int spare, struct labels *labels)
{
    const char *end = *text + strcspn(*text, ",-");
    int letters = 0;
    for (const char *c = *text; c < end; c++)
        letters += isalpha((unsigned char)*c) != 0;
    spare = spare < 0 ? rank - letters : spare;
    for (bool has_dots = false; *text < end && letters <= SHAPE_MAX_RANK; ++*text) {
        if (isalpha((unsigned char)**text)) {
            add_label(labels, **text);
        } else if (strncmp(*text, "...", 3) == 0 && !has_dots) {
            for (int label = spare; label > 0; label--)
                add_label(labels, (char)label);
            has_dots = true;
            *text += 2;
        } else if (**text != ' ') {
            return false;
        }
    }
    return *text == end;
}

enum { SUBSCRIPTS, OPERANDS };

/* Notes each label's extent and uses. As in broadcasting, an extent of 1 gives way. */
static bool read_factor(const struct call *call, const char **text, struct contraction *sum,
                        struct factor *factor, int *uses)
{
    const struct shape *shape = &factor->tree->shape;
    if (!read_labels(text, shape->rank, -1, &factor->labels))
        return call_fail(
            call, SUBSCRIPTS, ERROR_INVALID_REQUEST,
            "each operand's subscripts must be up to 8 letters, and one \"...\" at most");
    if ((int)strlen(factor->labels.text) != shape->rank)
        return call_fail(call, SUBSCRIPTS, ERROR_SHAPE_MISMATCH,
                         "operand %d has shape %s, and needs a subscript for each axis",
                         (int)(factor - sum->factors), shape_text(shape).text);
    for (int axis = 0; axis < shape->rank; axis++) {
        int label = (unsigned char)factor->labels.text[axis];
        int64_t *extent = &sum->extents[label];
        if (uses[label]++ == 0 || *extent == 1)
            *extent = shape->extents[axis];
        if (shape->extents[axis] != 1 && shape->extents[axis] != *extent)
            return call_fail(call, OPERANDS, ERROR_SHAPE_MISMATCH,
                             "operand %d has shape %s, but elsewhere the subscript of its axis %d "
                             "has extent %lld",
                             (int)(factor - sum->factors), shape_text(shape).text, axis,
                             (long long)*extent);
    }
    return true;
}

/* With no arrow, the output has the axes of "...", then the letters that are used once. */
static bool read_output(const char *text, const int *uses, struct labels *output)
{
    int spare = 0;
    while (uses[spare + 1])
        spare++;
    if (!*text) {
        read_labels(&(const char *){"..."}, 0, spare, output);
        for (char label = 'A'; label <= 'z' && strlen(output->text) <= SHAPE_MAX_RANK; label++) {
            if (uses[(int)label] == 1)
                add_label(output, label);
        }
        return true;
    }
    text += strlen("->");
    if (text[-1] != '>' || !read_labels(&text, 0, spare, output) || *text ||
        (spare && !has(output, 1)))
        return false;
    for (const char *label = output->text; *label; label++) {
        if (!uses[(int)*label] || strchr(label + 1, *label))
            return false;
    }
    return true;
}

static struct expr *build_einsum(const struct call *call)
{
    const char *text = call->arguments[SUBSCRIPTS].text;
    struct contraction sum = {call->builder, .count = call->arguments[OPERANDS].list.count};
    int terms = 1;
    for (const char *c = text; *c && *c != '-'; c++)
        terms += *c == ',';
    if (terms != sum.count || terms > MAX_FACTORS)
        return call_fail(call, OPERANDS, ERROR_INVALID_REQUEST,
                         "there are %d operands and subscripts for %d; einsum takes up to %d",
                         sum.count, terms, MAX_FACTORS);
    struct expr **trees = call_operands(call, OPERANDS);
    int uses[LABEL_COUNT] = {0};
    for (int i = 0; i < sum.count; i++, text += *text == ',') {
        sum.factors[i].tree = trees ? trees[i] : NULL;
        if (!trees || !read_factor(call, &text, &sum, &sum.factors[i], uses))
            return NULL;
    }
    if (!read_output(text, uses, &sum.output))
        return call_fail(call, SUBSCRIPTS, ERROR_INVALID_REQUEST,
                         "after \"->\" must come subscripts of the operands, each once, and "
                         "\"...\" if they have it");
    struct shape shape;
    return call_blame(call, OPERANDS, find_shape(&sum, sum.output, &shape) ? contract(&sum) : NULL);
}

enum { A, B, AXES };

/* The axes to sum over: a count of a's last and b's first, or a list for each. */
static bool read_pairs(const struct argument *axes, struct shape *lists)
{
    const struct operand fixed = operand_fix(&axes->operand);
    const struct operand *operand = &fixed;
    wide_integer number = 2;
    if (!axes->is_given || operand->kind == OPERAND_NUMBER) {
        if ((axes->is_given && !scalar_to_integer(operand->number, &number)) || number < 0 ||
            number > SHAPE_MAX_RANK)
            return false;
        lists[A].rank = lists[B].rank = (int)number;
        for (int i = 0; i < number; i++) {
            lists[A].extents[i] = i - (int)number;
            lists[B].extents[i] = i;
        }
        return true;
    }
    const struct shape *shape = &operand->literal.shape;
    if (operand->kind != OPERAND_LITERAL || shape->rank < 1 || shape->extents[0] != 2 ||
        shape_elements(shape) > 2 * SHAPE_MAX_RANK)
        return false;
    int count = lists[A].rank = lists[B].rank = (int)shape_elements(shape) / 2;
    for (int i = 0; i < 2 * count; i++) {
        if (!scalar_to_integer(operand_element(operand, i), &number) || number != (int)number)
            return false;
        lists[i / count].extents[i % count] = (int)number;
    }
    return true;
}

static struct expr *build_tensordot(const struct call *call)
{
    struct contraction sum = {call->builder, {{call_operand(call, A)}, {call_operand(call, B)}}, 2};
    struct shape lists[2] = {0};
    if (!sum.factors[A].tree || !sum.factors[B].tree)
        return NULL;
    if (!read_pairs(&call->arguments[AXES], lists))
        return call_fail(call, AXES, ERROR_INVALID_REQUEST,
                         "axes must be a count, or two lists of axes that have one length");
    for (int n = A; n <= B; n++) {
        const struct shape *shape = &sum.factors[n].tree->shape;
        char *labels = sum.factors[n].labels.text;
        for (int i = 0, axis = 0; i < lists[n].rank; i++) {
            if (!shape_axis(shape, lists[n].extents[i], &axis, call->builder->error))
                return call_blame(call, AXES, NULL);
            if (labels[axis] || (n == B && sum.extents['A' + i] != shape->extents[axis]))
                return call_fail(
                    call, AXES, ERROR_SHAPE_MISMATCH,
                    "a is %s and b is %s: the axes must pair up, each once and with equal extents",
                    shape_text(&sum.factors[A].tree->shape).text,
                    shape_text(&sum.factors[B].tree->shape).text);
            labels[axis] = (char)('A' + i);
        }
        for (int axis = 0; axis < shape->rank; axis++) {
            if (!labels[axis])
                add_label(&sum.output, labels[axis] = (char)('a' + n * SHAPE_MAX_RANK + axis));
            sum.extents[(int)labels[axis]] = shape->extents[axis];
        }
    }
    return call_blame(call, B, contract(&sum));
}

static struct expr *build_dot(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    return sum_products(call->builder, a, call_operand(call, B), (int)call->arguments[AXES].count);
}

/* clang-format off */
const struct op contraction_ops[] = {
    {"einsum", "A sum of products, in Einstein's notation. Operands are multiplied two at a time.",
     PARAMETERS({"subscripts", PARAMETER_TEXT, REQUIRED,
                 "A letter for each axis, as in ij,jk->ik."},
                {"operands", PARAMETER_OPERANDS, REQUIRED, "A list of up to 32.",
                 .is_variadic = true}),
     JSON({"subscripts":"ij,j","operands":[[[1,2],[3,4]],[1,10]]}), build_einsum},
    {"tensordot", "The sum of products over pairs of axes.",
     PARAMETERS(ARRAY("a"), OPERAND("b", "Another."),
                {"axes", PARAMETER_OPERAND, OPTIONAL,
                 "How many of a's last and b's first, 2 by default; or a list of axes for each."}),
     JSON({"a":[[1,2],[3,4]],"b":[1,10],"axes":1}), build_tensordot},
    {"_dot", NULL, PARAMETERS(ARRAY("a"), ARRAY("b"), {"last_axes", PARAMETER_COUNT}), NULL,
     build_dot},
    {0},
};
/* clang-format on */
