/*
 * Finds an element's bin. Compiled for both the CPU and CUDA. Bin n holds edges[n] <= x <
 * edges[n + 1], and the last also holds its upper edge.
 *
 * DEFINE_BINNING(NAME, T) makes struct NAME, NAME_start(edges, count, are_even), and
 * NAME_find(binning, edges, x), which is -1 for what lies outside. Even bins need a floating T.
 */
#pragma once

#include "gpu/base/portable.h"

#define DEFINE_BINNING(NAME, T)                                                                  \
    struct NAME {                                                                                \
        T low, high;                                                                             \
        T scale; /* bins to a unit, or 0 if that cannot be trusted */                            \
        T doubt; /* how far, in bins, rounding can move a position or an edge */                 \
        int count;                                                                               \
    };                                                                                           \
    PORTABLE struct NAME NAME##_start(const T *edges, int count, bool are_even)                  \
    {                                                                                            \
        struct NAME bins = {edges[0], edges[count], 0, 0, count};                                \
        if (!are_even)                                                                           \
            return bins;                                                                         \
        bins.scale = (T)count / (bins.high - bins.low);                                          \
        T widest = bins.high > -bins.low ? bins.high : -bins.low;                                \
        bins.doubt = ((T)count + widest * bins.scale) * (T)(sizeof(T) == 4 ? 0x1p-20 : 0x1p-49); \
        /* A bin only a few roundings wide is not even. */                                       \
        T sliver = 1 / bins.scale / 16;                                                          \
        if (!(bins.low + sliver > bins.low && bins.high - sliver < bins.high))                   \
            bins.scale = 0;                                                                      \
        return bins;                                                                             \
    }                                                                                            \
    PORTABLE int NAME##_find(struct NAME bins, const T *edges, T x)                              \
    {                                                                                            \
        if (!(x >= bins.low && x <= bins.high))                                                  \
            return -1;                                                                           \
        if (bins.scale > 0) {                                                                    \
            /* Close to an edge, the edge itself decides the side. */                            \
            T position = (x - bins.low) * bins.scale;                                            \
            int nearest = (int)(position + (T)0.5);                                              \
            nearest = nearest < bins.count ? nearest : bins.count - 1;                           \
            T beyond = position - (T)nearest;                                                    \
            bool is_clear = beyond > bins.doubt || beyond < -bins.doubt;                         \
            return nearest - (is_clear ? position < (T)nearest : x < edges[nearest]);            \
        }                                                                                        \
        int first = 0;                                                                           \
        for (int span = bins.count; span > 1; span -= span / 2)                                  \
            first += edges[first + span / 2] <= x ? span / 2 : 0;                                \
        return first;                                                                            \
    }
