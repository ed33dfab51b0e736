/*
 * Lets a bound program run again with other bare numbers. While it is bound, a tape records all
 * that is worked out from those numbers, each question asked of them, and where they are stored.
 * Replaying it with others stores what binding would have, or finds that binding would have gone
 * another way.
 */
#pragma once

#include "gpu/array/scalar.h"
#include "gpu/ir/program.h"

/* Binding may look at it only through the functions below, or else the tape would not know. */
struct number {
    struct scalar unchecked;
    struct term *term; /* NULL if it is the same in every run */
};

/* A function of one number or two, and of the rule's other fields. It may say no. If it sets an
 * error, binding must fail. */
struct rule {
    bool (*apply)(const struct rule *rule, struct scalar a, struct scalar b, struct scalar *result,
                  struct error *error);
    unsigned detail;
    const void *subject;
    void *place; /* that it writes to, if any */
};

/* Its records live in the program's arena. */
struct tape {
    struct program *program; /* while that is bound */
    struct term *first;
    struct term *last;
    int count;
    struct slot *slots;
    uint64_t first_tag;
};

bool tape_start(struct tape *tape, struct program *program, struct error *error);
/* A number that each replay reads from `source` again. */
bool tape_read(struct tape *tape, const struct scalar *source, struct number *number,
               struct error *error);
/* After the passes. It finds the tags among the tasks' constants, and puts the elements there. */
bool tape_finish(struct tape *tape, struct error *error);
/* If it is false, the program must not run until another replay has succeeded. */
bool tape_replay(const struct tape *tape);

/* For a number that decides the program's form. The program then serves no other value of it. */
struct scalar number_fix(struct number number);

/* The program then serves only where the rule answers alike, with the same type of result. */
bool number_derive(struct rule rule, struct number a, struct number b, struct number *result,
                   struct error *error);
/* The same, for a rule with one operand and no result. */
bool number_test(struct rule rule, struct number a, struct error *error);

bool number_fits(struct number number, enum dtype dtype);
/* Whether its real part is below 0. */
bool number_is_negative(struct number number);
/* FUNCTION_REAL or FUNCTION_IMAGINARY. */
struct number number_part(struct number number, enum function part);

/*
 * A task's constant, of a real dtype. If the number varies, this is a tag, which passes can copy
 * and compare without learning of tapes.
 */
uint64_t number_as_constant(struct number number, enum dtype dtype);

/* These two are the same in every run that the program serves. */
static inline enum dtype number_dtype(struct number number)
{
    return scalar_dtype(number.unchecked);
}

static inline enum scalar_kind number_kind(struct number number)
{
    return number.unchecked.kind;
}
