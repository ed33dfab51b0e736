#include "gpu/plan/names.h"

#include <string.h>

#include "gpu/array/name.h"
#include "gpu/expr/syntax_subscript.h"
#include "gpu/expr/update.h"

struct name {
    const char *text;
    struct expr *value;  /* reads all of one; NULL until it is needed */
    int output;          /* the last that was assigned, or -1 */
    int snapshot;        /* its output for those, or -1 */
    int writer;          /* that output's step */
    bool is_in_doubt;    /* a branch left it with no one value */
    struct write *write; /* in the innermost level that has one; every outer level has one too */
    struct name *next;
    RB_ENTRY(name) link;
};

/* What a level knows of a name that is written within it. */
struct write {
    struct name *name;
    const struct level *level;
    struct write *outer; /* of the same name */
    struct write *next;  /* of the same level */
    int count;
    bool has_happened;

    /* A loop's entry, if it is carried; or what a branch's first child left. */
    struct expr *held;
    struct expr *exit; /* of a loop, once that is known */

    /* Before a branch. */
    struct name before;
    const struct write *last_happened;
};

static int compare(const struct name *a, const struct name *b)
{
    return strcmp(a->text, b->text);
}

RB_GENERATE_INTERNAL(name_tree, name, link, compare, static inline __attribute__((unused)))

static struct name *declare(struct names *names, const char *text)
{
    struct name fresh = {text, .output = -1, .snapshot = -1, .next = names->first};
    struct name *name = RB_FIND(name_tree, &names->tree, &fresh);
    if (name)
        return name;
    name = arena_copy(&names->builder->program->arena, &fresh, sizeof fresh, names->builder->error);
    if (name) {
        names->first = name;
        RB_INSERT(name_tree, &names->tree, name);
    }
    return name;
}

static struct value *value_of(const struct names *names, const struct expr *input)
{
    return &names->builder->program->values[input->input.value];
}

static struct expr *hold(struct names *names, struct expr **holder, struct expr *input)
{
    if (*holder)
        value_of(names, *holder)->holders--;
    if (input)
        value_of(names, input)->holders++;
    return *holder = input;
}

static bool is_of(const struct expr *input, const struct expr *other)
{
    return input && other && input->input.value == other->input.value;
}

/* Whether nobody would see the input's value change but the name itself. */
static bool is_private(const struct names *names, const struct name *name, const struct expr *input)
{
    int own = is_of(name->value, input);
    for (const struct write *write = name->write; write; write = write->outer)
        own += is_of(write->held, input);
    return value_is_computed(value_of(names, input)) && value_of(names, input)->holders == own;
}

static bool comes_round(const struct level *level)
{
    return level->region->iterations > 1;
}

/* A number on the device, which each iteration adds one to before it first reads it. */
static struct expr *start_counter(struct builder *builder, const struct region *reset_before,
                                  struct region *loop)
{
    struct expr *counter = lower_before(builder, reset_before, expr_integer(builder, -1), NULL);
    struct region *open = builder->program->open;
    builder->program->open = loop;
    counter = lower_into(
        builder, expr_binary(builder, FUNCTION_ADD, counter, expr_integer(builder, 1)), counter);
    builder->program->open = open;
    return counter;
}

/* The loop that the name counts, or NULL. */
static struct level *find_loop(const struct names *names, const char *text)
{
    struct level *found = NULL;
    for (struct level *level = names->level; level; level = level->outer) {
        if (level->counter_name && strcmp(text, level->counter_name) == 0)
            return level;
        if (level->region->kind == REGION_LOOP && strcmp(text, NAME_OF_ITERATION) == 0)
            found = level;
    }
    return found;
}

int64_t names_iteration_bound(const struct names *names)
{
    const struct level *loop = find_loop(names, NAME_OF_ITERATION);
    /* A launch is handed the count of the job's outermost loop, which may not be the function's. */
    if (names->is_function &&
        region_loop(loop ? loop->region->parent : names->builder->program->open))
        return 0;
    return loop ? loop->region->iterations : names->section == SECTION_LOOP;
}

static struct expr *find_counter(struct names *names, struct level *loop)
{
    struct builder *builder = names->builder;
    if (!loop && names->section != SECTION_LOOP)
        return fail_null(builder->error, ERROR_INVALID_REQUEST,
                         "\"" NAME_OF_ITERATION
                         "\" has a value only in a program's steps and until");
    if (!loop || !comes_round(loop))
        return expr_integer(builder, 0);
    if (!loop->counter)
        hold(names, &loop->counter, start_counter(builder, loop->region, loop->region));
    struct expr *counter = loop->counter ? expr_node(builder, *loop->counter) : NULL;
    if (counter) {
        counter->is_bare = true;
        counter->input.iterations = loop->region->iterations;
    }
    return counter;
}

static struct expr *find_round(struct names *names)
{
    struct level *outermost = find_loop(names, NAME_OF_ITERATION);
    struct level *innermost = names->level;
    if (!outermost)
        return expr_integer(names->builder, 0);
    while (innermost->region->kind != REGION_LOOP)
        innermost = innermost->outer;
    if (innermost == outermost)
        return find_counter(names, outermost);
    if (!innermost->round)
        innermost->round = start_counter(names->builder, outermost->region, innermost->region);
    return innermost->round;
}

/* The loops around a call count too. */
static struct expr *find_round_of_call(struct names *names)
{
    struct builder *builder = names->builder;
    struct expr *outer = names->residents->find(names->residents, builder, NAME_OF_ROUND);
    struct expr *own = outer ? find_round(names) : NULL;
    if (!own || expr_is_weak(outer) || expr_is_weak(own))
        return own && expr_is_weak(own) ? outer : own;
    outer = expr_binary(builder, FUNCTION_MULTIPLY, outer, expr_integer(builder, UINT32_MAX));
    return lower_to_value(builder, expr_binary(builder, FUNCTION_ADD, outer, own));
}

/* Takes the name through the entry of each loop that has yet to write it, outermost first. */
static bool carry_in(struct names *names, struct write *write)
{
    if (!write || write->has_happened)
        return true;
    struct name *name = write->name;
    if (!carry_in(names, write->outer))
        return false;
    if (!comes_round(write->level))
        return true;
    if (!write->held)
        hold(names, &write->held,
             is_private(names, name, name->value)
                 ? name->value
                 : lower_before(names->builder, write->level->region, name->value, NULL));
    return hold(names, &name->value, write->held);
}

static bool check_certain(const struct name *name, struct error *error)
{
    return !name->is_in_doubt ||
           fail(error, ERROR_INVALID_REQUEST,
                "\"%s\" has no value of the same dtype and shape on both ways through an \"if\"",
                name->text);
}

/* A function's number needs memory once a step is to change it. */
static struct expr *find_first_value(struct names *names, const char *text)
{
    struct expr *found = names->residents->find(names->residents, names->builder, text);
    const struct level *outermost = names->level;
    if (!found || !expr_is_weak(found))
        return found;
    while (outermost && outermost->outer)
        outermost = outermost->outer;
    return outermost ? lower_before(names->builder, outermost->region, found, NULL)
                     : lower_copy(names->builder, found);
}

static bool read_name(struct names *names, struct name *name)
{
    return check_certain(name, names->builder->error) &&
           (name->value || hold(names, &name->value, find_first_value(names, name->text))) &&
           carry_in(names, name->write);
}

static struct expr *find(struct scope *scope, struct builder *builder, const char *text)
{
    struct names *names = CONTAINER_OF(scope, struct names, scope);
    struct level *loop = find_loop(names, text);
    if (loop || strcmp(text, NAME_OF_ITERATION) == 0)
        return find_counter(names, loop);
    if (strcmp(text, NAME_OF_ROUND) == 0)
        return names->is_function ? find_round_of_call(names) : find_round(names);
    struct name *name = declare(names, text);
    if (names->is_function && name && !name->value && !name->write && !name->is_in_doubt) {
        struct expr *found = names->residents->find(names->residents, builder, text);
        if (!found || expr_is_weak(found))
            return found;
    }
    struct expr *value = name && read_name(names, name) ? expr_node(builder, *name->value) : NULL;
    if (value)
        value->label = text;
    return value;
}

static bool is_private_name(struct scope *scope, const char *text)
{
    struct names *names = CONTAINER_OF(scope, struct names, scope);
    const struct name *name = declare(names, text);
    return name && name->value && is_private(names, name, name->value);
}

static struct expr *update_name(struct scope *scope, const struct syntax *subscript,
                                struct expr *tree)
{
    return names_update(CONTAINER_OF(scope, struct names, scope), subscript->first->text, subscript,
                        tree);
}

void names_start(struct names *names)
{
    names->scope = (struct scope){find, is_private_name, .update = update_name};
}

bool names_assign(struct names *names, int output)
{
    struct program *program = names->builder->program;
    const struct output *assigned = &program->outputs[output];
    program->values[assigned->value].holders += assigned->is_downloaded;
    if (!assigned->name)
        return true;
    if (find_loop(names, assigned->name))
        return fail(names->builder->error, ERROR_INVALID_REQUEST,
                    "\"%s\" is a loop's counter, and cannot be written", assigned->name);
    struct view view = view_row_major(&assigned->shape);
    struct name *name = declare(names, assigned->name);
    if (!name)
        return false;
    hold(names, &name->value, expr_input(names->builder, assigned->value, assigned->dtype, &view));
    name->output = output;
    name->writer = program->step;
    name->is_in_doubt = false;
    for (struct write *write = name->write; write; write = write->outer)
        write->has_happened = true;
    return name->value;
}

struct expr *names_update(struct names *names, const char *text, const struct syntax *subscript,
                          struct expr *tree)
{
    const struct index *index =
        tree ? syntax_index(subscript, &names->scope, names->builder) : NULL;
    struct name *name = index ? declare(names, text) : NULL;
    struct expr *old =
        name && read_name(names, name) ? expr_node(names->builder, *name->value) : NULL;
    if (!old)
        return NULL;
    old->label = text;
    struct write *write = name->write;
    bool is_sole_write = write && comes_round(write->level) && write->count == 1;
    struct expr *new =
        update_part(names->builder, old, index, tree,
                    (struct update_liberties){is_private(names, name, name->value), is_sole_write});
    if (is_sole_write && new) {
        write->exit = new;
        value_of(names, new)->exit_of = write->level->region;
    }
    return new;
}

bool names_enter(struct names *names, struct level *level, struct region region)
{
    struct builder *builder = names->builder;
    if (level->counter_name && find_loop(names, level->counter_name))
        return fail_blaming(builder->error, "counter", ERROR_INVALID_REQUEST,
                            "\"%s\" already counts a loop around this one", level->counter_name);
    if (!program_open_region(builder->program, region, builder->error))
        return false;
    level->region = builder->program->open;
    level->outer = names->level;
    names->level = level;
    return true;
}

bool names_foresee(struct names *names, const char *text)
{
    struct level *level = names->level;
    struct name *name = declare(names, text);
    if (name && (!name->write || name->write->level != level)) {
        struct write write = {name, level, name->write, level->writes, .before = *name};
        write.last_happened = write.outer;
        while (write.last_happened && !write.last_happened->has_happened)
            write.last_happened = write.last_happened->outer;
        level->writes = name->write = arena_copy(&names->builder->program->arena, &write,
                                                 sizeof write, names->builder->error);
    }
    return name && name->write && ++name->write->count;
}

static bool are_alike(const struct expr *a, const struct expr *b)
{
    return a->dtype == b->dtype && shape_equal(&a->shape, &b->shape);
}

static bool fail_unlike(const char *name, const char *how, const struct expr *a, const char *then,
                        const struct expr *b, struct error *error)
{
    if (a->dtype != b->dtype)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "\"%s\" %s as %s and %s as %s; a name must keep its dtype", name, how,
                    dtype_name(a->dtype), then, dtype_name(b->dtype));
    return fail(error, ERROR_SHAPE_MISMATCH,
                "\"%s\" %s as %s and %s as %s; a name must keep its shape", name, how,
                shape_text(&a->shape).text, then, shape_text(&b->shape).text);
}

/* Whether the value was made within the region, and not just on one way through it. */
static bool is_always_made_in(const struct value *value, const struct region *region)
{
    const struct region *maker = value->region;
    while (maker && maker != region && maker->kind != REGION_BRANCH)
        maker = maker->parent;
    return value_is_computed(value) && maker == region;
}

static bool carry_out(struct names *names, struct write *write)
{
    struct builder *builder = names->builder;
    const struct name *name = write->name;
    const struct region *loop = write->level->region;
    builder->program->step = name->writer;
    if (!check_certain(name, builder->error))
        return false;
    if (!are_alike(write->held, name->value))
        return fail_unlike(name->text, "starts an iteration", write->held, "ends it", name->value,
                           builder->error);
    if (is_of(name->value, write->held))
        return true;
    const struct value *last = value_of(names, name->value);
    if (!write->exit)
        write->exit = is_always_made_in(last, loop) && last->exit_of != loop
                          ? name->value
                          : lower_copy(builder, name->value);
    if (!write->exit)
        return false;
    value_of(names, write->exit)->exit_of = loop;
    return program_add_carry(builder->program,
                             (struct carry){write->held->input.value, write->exit->input.value},
                             builder->error);
}

bool names_carry(struct names *names)
{
    for (struct write *write = names->level->writes; write; write = write->next) {
        if (write->held && !carry_out(names, write))
            return false;
    }
    return true;
}

static bool is_public(const struct name *name)
{
    return *name->text != '_';
}

bool names_snapshot(struct names *names)
{
    for (struct name *name = names->first; name; name = name->next) {
        if (name->output < 0 || !is_public(name))
            continue;
        name->snapshot = names->builder->program->output_count;
        if (!lower_result(names->builder, name->value,
                          (struct output){name->text, .varies = name->write}))
            return false;
    }
    return true;
}

/* A private name may be left with no value, so long as nobody then reads it. */
static bool read_at_end_of_way(struct names *names, struct name *name)
{
    return (!is_public(name) && !name->value) || read_name(names, name) ||
           error_append(names->builder->error, "; only one way through the \"if\" writes it");
}

bool names_switch(struct names *names)
{
    for (struct write *write = names->level->writes; write; write = write->next) {
        struct name *name = write->name;
        if (!read_at_end_of_way(names, name))
            return false;
        hold(names, &write->held, name->value);
        hold(names, &name->value, write->before.value);
        name->is_in_doubt = write->before.is_in_doubt;
        for (struct write *undone = write; undone != write->last_happened; undone = undone->outer)
            undone->has_happened = false;
    }
    return true;
}

/* So that the way which leaves the name alone copies nothing. */
static bool can_merge_into(const struct names *names, const struct name *name,
                           const struct expr *input)
{
    const struct region *maker = value_of(names, input)->region;
    return maker->index < names->level->region->index && is_private(names, name, input);
}

static bool merge(struct names *names, struct write *write)
{
    struct builder *builder = names->builder;
    struct program *program = builder->program;
    struct region *branch = names->level->region;
    struct name *name = write->name;
    struct expr *ways[] = {write->held, name->value};
    bool has_both = ways[0] && ways[1]; /* as a public name always has */
    if (!has_both || !are_alike(ways[0], ways[1])) {
        hold(names, &name->value, NULL);
        name->is_in_doubt = true;
        return !has_both || !is_public(name) ||
               fail_unlike(name->text, "leaves \"then\"", ways[0], "\"else\"", ways[1],
                           builder->error);
    }
    program->open = branch->parent;
    struct expr *merged = is_of(ways[0], ways[1]) || can_merge_into(names, name, ways[0]) ? ways[0]
                          : can_merge_into(names, name, ways[1])
                              ? ways[1]
                              : lower_output(builder, ways[0]->dtype, &ways[0]->shape);
    for (int way = 0; merged && way < 2; way++) {
        program->open = way == 0 ? branch->first_child : branch->last_child;
        merged = is_of(ways[way], merged) ? merged : lower_into(builder, ways[way], merged);
    }
    return lower_result(builder, merged, (struct output){name->text}) &&
           names_assign(names, program->output_count - 1);
}

bool names_merge(struct names *names)
{
    struct write *writes = names->level->writes;
    for (struct write *write = writes; write; write = write->next) {
        if (!read_at_end_of_way(names, write->name))
            return false;
    }
    for (struct write *write = writes; write; write = write->next) {
        if (!merge(names, write))
            return false;
        hold(names, &write->held, NULL);
    }
    return true;
}

void names_leave(struct names *names)
{
    struct level *level = names->level;
    for (struct write *write = level->writes; write; write = write->next) {
        hold(names, &write->held, NULL);
        write->name->write = write->outer;
    }
    hold(names, &level->counter, NULL);
    names->builder->program->open = level->region;
    program_close_region(names->builder->program);
    names->level = level->outer;
}

void names_finish(struct names *names)
{
    for (const struct name *name = names->first; name; name = name->next) {
        struct output *outputs = names->builder->program->outputs;
        if (name->output >= 0 && is_public(name))
            outputs[name->output].is_kept = true;
        if (name->snapshot >= 0)
            outputs[name->snapshot].snapshot_of = 1 + name->output;
    }
}

void names_release(struct names *names)
{
    for (struct name *name = names->first; name; name = name->next)
        hold(names, &name->value, NULL);
}
