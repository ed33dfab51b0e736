/*
 * What a stage of a stencil sees. The generated source defines, before this:
 *
 *     FOR_EACH_FIELD(X)      X(number, type, the next, whether it is loaded, whether it is stored)
 *     COLUMNS                how many neighbouring points of a row a thread holds
 */
#pragma once

struct cell {
#define DECLARE_FIELD(number, T, ...) T field##number;
    FOR_EACH_FIELD(DECLARE_FIELD)
};

typedef pack<cell, COLUMNS> cells;

template <class T> PORTABLE T constant(const int64_t *words, int number)
{
    return same_bits<T>(words[BOX_WORDS + number]);
}

/* Of one point. All of a warp's threads must ask for the same neighbours. */
struct neighbours {
    const cells *row; /* the point's, between those above and below it */
    int column;
    int y; /* within the stage's box, or as near as that goes */
    int x;

    template <class T> __device__ __forceinline__ T near(T cell::*field, int down, int across) const
    {
        int wanted = column + across;
        T element = row[down].lanes[(wanted + COLUMNS) % COLUMNS].*field;
        if (wanted >= 0 && wanted < COLUMNS)
            return element;
        return shuffled(element, [&](uint32_t word) {
            return wanted < 0 ? __shfl_up_sync(EVERY_LANE, word, 1)
                              : __shfl_down_sync(EVERY_LANE, word, 1);
        });
    }

    /* The words are an input's start and its two strides, which the flags say are not 0. */
    template <class T, bool IS_COUNTER, bool DOWN, bool ACROSS>
    __device__ __forceinline__ T far(const int64_t *words) const
    {
        int64_t position = (DOWN ? y * words[1] : 0) + (ACROSS ? x * words[2] : 0);
        if constexpr (IS_COUNTER)
            return (T)(words[0] + position);
        else
            return load_pack<1>((const T *)words[0] + position).lanes[0];
    }
};
