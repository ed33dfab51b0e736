/*
 * The outputs of a group. The generated source defines, after inputs.cuh:
 *
 *     FOR_EACH_OUTPUT(X)     X(number, type of its terms, its own type)
 *     FOR_EACH_STORED(X)     those of them that take the terms themselves
 *     FOR_EACH_FOLDED(X)     the others
 *     FOR_EACH_FEED(X)       X(output, the input that it is in the next iteration)
 *     OUTPUT_WORD            where the outputs' addresses start among the words
 *     body                   which gives a term_type
 */
#pragma once

struct term_type {
#define DECLARE_TERM(number, T, Output) T term##number;
    FOR_EACH_OUTPUT(DECLARE_TERM)
};

template <class Output> PORTABLE Output *output_of(const arguments &launch, int number)
{
    return (Output *)launch.words[OUTPUT_WORD + number];
}

template <int N>
PORTABLE void store_all(const arguments &launch, int64_t first, pack<term_type, N> all)
{
#define STORE_PACK(number, T, Output)                                                \
    pack<T, N> out##number;                                                          \
    _Pragma("unroll") for (int lane = 0; lane < N; lane++) out##number.lanes[lane] = \
        all.lanes[lane].term##number;                                                \
    store_pack(output_of<T>(launch, number) + first, out##number);
    FOR_EACH_STORED(STORE_PACK)
}

template <int N> PORTABLE term_type body(const arguments &launch, const inputs<N> &in, int lane);

/* A map's results. Between iterations they stay in registers. */
template <int N> PORTABLE pack<term_type, N> map_all(const arguments &launch, inputs<N> in)
{
#define FEED(output, number) in.input##number.lanes[lane] = out.lanes[lane].term##output;
#define COUNT_FEED(output, number) +1
    pack<term_type, N> out;
    int left = 0 FOR_EACH_FEED(COUNT_FEED) ? launch.repeats : 0;
#pragma unroll 1
    do {
#pragma unroll
        for (int lane = 0; lane < N; lane++) {
            out.lanes[lane] = body(launch, in, lane);
            FOR_EACH_FEED(FEED)
        }
    } while (left-- > 0);
    return out;
}
