#include "gpu/expr/tape.h"

#include <string.h>

#include "gpu/base/entropy.h"

/* Beyond this, numbers are fixed instead. It bounds the time of recording and of a replay. */
#define MAX_TERMS 1024

struct term {
    struct tape *tape;
    int index;
    const struct scalar *source; /* or else it has a rule */
    struct rule rule;
    struct number operands[2];
    bool answer;
    bool is_fixed;
    struct scalar value; /* in the latest run */
    struct term *next;
};

/* A task's constant, and the term that has its bits. */
struct slot {
    uint64_t *constant;
    const struct term *term;
    struct slot *next;
};

bool tape_start(struct tape *tape, struct program *program, struct error *error)
{
    *tape = (struct tape){program};
    /* Nobody can then write a constant that passes for a tag. */
    return entropy_draw(&tape->first_tag, "a call", error);
}

static struct term *append(struct tape *tape, struct term term, struct error *error)
{
    term.tape = tape;
    term.index = tape->count;
    struct term *copy = arena_copy(&tape->program->arena, &term, sizeof term, error);
    if (!copy)
        return NULL;
    *(tape->last ? &tape->last->next : &tape->first) = copy;
    tape->count++;
    return tape->last = copy;
}

bool tape_read(struct tape *tape, const struct scalar *source, struct number *number,
               struct error *error)
{
    struct term term = {.source = source, .answer = true, .value = *source};
    *number = (struct number){*source, append(tape, term, error)};
    return number->term;
}

struct scalar number_fix(struct number number)
{
    if (number.term)
        number.term->is_fixed = true;
    return number.unchecked;
}

/* By their bits, so that -0.0 is not 0.0, and a NaN is itself. */
static bool are_identical(struct scalar a, struct scalar b)
{
    size_t bytes = a.kind == SCALAR_REAL ? sizeof a.real : sizeof a.integer;
    return a.kind == b.kind && memcmp(&a.integer, &b.integer, bytes) == 0;
}

static bool do_the_same(const struct term *a, const struct term *b)
{
    bool same = a->rule.apply == b->rule.apply && a->rule.detail == b->rule.detail &&
                a->rule.subject == b->rule.subject && a->rule.place == b->rule.place;
    for (int i = 0; same && i < 2; i++)
        same = a->operands[i].term == b->operands[i].term &&
               are_identical(a->operands[i].unchecked, b->operands[i].unchecked);
    return same;
}

/* Equal work gets one term, and so one tag, which lets the passes share it. */
static struct term *record(struct tape *tape, const struct term *term)
{
    if (tape->count >= MAX_TERMS)
        return NULL;
    struct term *old = tape->first;
    while (old && !do_the_same(old, term))
        old = old->next;
    return old ? old : append(tape, *term, &(struct error){0});
}

bool number_derive(struct rule rule, struct number a, struct number b, struct number *result,
                   struct error *error)
{
    *result = (struct number){0};
    bool answer = rule.apply(&rule, a.unchecked, b.unchecked, &result->unchecked, error);
    if (!a.term && !b.term)
        return answer;
    struct term term = {
        .rule = rule, .operands = {a, b}, .answer = answer, .value = result->unchecked};
    result->term = record((a.term ? a : b).term->tape, &term);
    if (!result->term) {
        number_fix(a);
        number_fix(b);
    }
    return answer;
}

bool number_test(struct rule rule, struct number a, struct error *error)
{
    return number_derive(rule, a, a, &(struct number){0}, error);
}

static bool fits(const struct rule *rule, struct scalar a, struct scalar b, struct scalar *result,
                 struct error *error)
{
    return scalar_fits(a, (enum dtype)rule->detail);
}

bool number_fits(struct number number, enum dtype dtype)
{
    return number_test((struct rule){fits, dtype}, number, NULL);
}

static bool is_negative(const struct rule *rule, struct scalar a, struct scalar b,
                        struct scalar *result, struct error *error)
{
    return scalar_to_double(a) < 0;
}

bool number_is_negative(struct number number)
{
    return number_test((struct rule){is_negative}, number, NULL);
}

static bool take_part(const struct rule *rule, struct scalar a, struct scalar b,
                      struct scalar *result, struct error *error)
{
    *result =
        scalar_real(rule->detail == FUNCTION_REAL ? scalar_to_double(a) : scalar_imaginary(a));
    return true;
}

struct number number_part(struct number number, enum function part)
{
    number_derive((struct rule){take_part, part}, number, number, &number, NULL);
    return number;
}

static bool take_bits(const struct rule *rule, struct scalar a, struct scalar b,
                      struct scalar *result, struct error *error)
{
    int64_t bits = 0;
    scalar_store(a, (enum dtype)rule->detail, &bits);
    *result = scalar_integer(bits);
    return true;
}

uint64_t number_as_constant(struct number number, enum dtype dtype)
{
    struct number bits;
    number_derive((struct rule){take_bits, dtype}, number, number, &bits, NULL);
    return bits.term ? bits.term->tape->first_tag + (uint64_t)bits.term->index
                     : (uint64_t)bits.unchecked.integer;
}

static void fill_slots(const struct tape *tape)
{
    for (const struct slot *slot = tape->slots; slot; slot = slot->next)
        *slot->constant = (uint64_t)slot->term->value.integer;
}

bool tape_finish(struct tape *tape, struct error *error)
{
    struct program *program = tape->program;
    const struct term *terms[MAX_TERMS];
    uint64_t count = 0;
    for (const struct term *term = tape->first; term && count < MAX_TERMS; term = term->next)
        terms[count++] = term;
    for (int i = 0; i < program->task_count; i++) {
        uint64_t *constants = (uint64_t *)program->tasks[i]->constants;
        for (int n = 0; n < program->tasks[i]->constant_count; n++) {
            uint64_t index = constants[n] - tape->first_tag;
            if (index >= count)
                continue;
            struct slot slot = {&constants[n], terms[index], tape->slots};
            tape->slots = arena_copy(&program->arena, &slot, sizeof slot, error);
            if (!tape->slots)
                return false;
        }
    }
    fill_slots(tape);
    return true;
}

static struct scalar latest(struct number number)
{
    return number.term ? number.term->value : number.unchecked;
}

bool tape_replay(const struct tape *tape)
{
    struct error error = {0};
    for (struct term *term = tape->first; term; term = term->next) {
        struct scalar value = term->source ? *term->source : (struct scalar){0};
        bool answer = term->source || term->rule.apply(&term->rule, latest(term->operands[0]),
                                                       latest(term->operands[1]), &value, &error);
        if (answer != term->answer || error_is_set(&error))
            return false;
        if (!answer)
            continue;
        if (value.kind != term->value.kind || scalar_dtype(value) != scalar_dtype(term->value) ||
            (term->is_fixed && !are_identical(value, term->value)))
            return false;
        term->value = value;
    }
    fill_slots(tape);
    return true;
}
