/*
 * The reducer of a group is all its members'. The generated source defines, after group.cuh and for
 * each folded output N: reducerN (from accumulators.h), IDENTITYN and finishN.
 */
#pragma once

struct reducer {
#define DECLARE_STATE(number, T, Output) reducer##number state##number;
    FOR_EACH_FOLDED(DECLARE_STATE)
};

PORTABLE reducer reducer_start(const arguments &launch)
{
#define START(number, T, Output) reducer##number##_empty(same_bits<T>(IDENTITY##number)),
    return {FOR_EACH_FOLDED(START)};
}

PORTABLE reducer reducer_add(reducer all, term_type terms, int64_t index)
{
#define ADD(number, T, Output) reducer##number##_add(all.state##number, terms.term##number, index),
    return {FOR_EACH_FOLDED(ADD)};
}

PORTABLE reducer reducer_merge(reducer a, reducer b)
{
#define MERGE(number, T, Output) reducer##number##_merge(a.state##number, b.state##number),
    return {FOR_EACH_FOLDED(MERGE)};
}

PORTABLE void reducer_store(const arguments &launch, int64_t kept, reducer all)
{
#define STORE(number, T, Output)              \
    output_of<Output>(launch, number)[kept] = \
        finish##number(launch, reducer##number##_result(all.state##number));
    FOR_EACH_FOLDED(STORE)
}
