/* Deals a chunk's terms out to threads, for reduce.cuh, histogram.cuh and walk.cuh. */
#pragma once

/*
 * Up to COUNT packs of N that lie `stride` apart. All are loaded before the first is used. Those
 * past the end repeat the first, since the compiler would move a load that may be skipped down to
 * its use.
 */
template <int COUNT, int N, class Visit>
PORTABLE void visit_terms(const arguments &launch, index_type kept, index_type first,
                          index_type end, index_type stride, Visit visit)
{
    auto is_real = [&](int i) { return i == 0 || i * stride < end - first; };
    inputs<N> in[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        in[i] = read_all<N>(launch, kept, is_real(i) ? first + i * stride : first);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        pack<term_type, N> terms;
#pragma unroll
        for (int lane = 0; lane < N; lane++)
            visit(terms.lanes[lane] = body(launch, in[i], lane), is_real(i), ALONG_KEPT ? lane : 0,
                  first + i * stride + (ALONG_KEPT ? 0 : lane));
#ifdef FOR_EACH_STORED
        if (is_real(i))
            store_all(launch, first + i * stride, terms);
#endif
    }
}

/* One of `shares` of the terms from `begin` to `end`, which are whole packs of N. */
template <int COUNT, int N, class Visit>
PORTABLE void visit_range(const arguments &launch, index_type kept, index_type begin,
                          index_type end, index_type share, index_type shares, Visit visit)
{
    const int terms = ALONG_KEPT ? 1 : N; /* in one pack */
#pragma unroll 1
    for (index_type next = begin + share * terms; next < end; next += COUNT * shares * terms)
        visit_terms<COUNT, N>(launch, kept, next, end, shares * terms, visit);
}

/* How many terms come before the first aligned pack. All packed inputs agree on it. */
PORTABLE index_type unaligned_terms(const arguments &launch, index_type kept)
{
    index_type first = launch.reduced_begin;
#define FIND_FIRST(number, T, mode, is_counter)                      \
    if (mode == ACCESS_PACKED && !is_counter)                        \
        first = launch.words[INPUT_WORD(RANK, number)] / sizeof(T) + \
                position_of(launch, number, kept, launch.reduced_begin);
    FOR_EACH_INPUT(FIND_FIRST)
    return min(-first & (LANES - 1), (index_type)(launch.reduced_end - launch.reduced_begin));
}

/* Calls visit(term, whether it counts, which of the thread's outputs, its index) for one share. */
template <class Visit>
PORTABLE void for_each_term(const arguments &launch, index_type kept, index_type share,
                            index_type shares, Visit visit)
{
    index_type begin = launch.reduced_begin;
    index_type end = launch.reduced_end;
    if constexpr (ALONG_KEPT || LANES == 1) {
        visit_range<UNROLL, LANES>(launch, kept, begin, end, share, shares, visit);
    } else {
        index_type packs_begin = begin + unaligned_terms(launch, kept);
        index_type packs_end = end - ((end - packs_begin) & (LANES - 1));
        visit_range<1, 1>(launch, kept, begin, packs_begin, share, shares, visit);
        visit_range<UNROLL, LANES>(launch, kept, packs_begin, packs_end, share, shares, visit);
        visit_range<1, 1>(launch, kept, packs_end, end, share, shares, visit);
    }
}
