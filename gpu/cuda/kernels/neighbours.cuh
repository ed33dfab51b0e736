/*
 * What a stage of a stencil sees. The generated source defines, before this:
 *
 *     FOR_EACH_FIELD(X)      X(number, type, the next, whether it is loaded, whether it is stored)
 *     COLUMNS                how many neighbouring points of a row a thread holds
 */
#pragma once

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/kernels/pack.cuh"
#include "gpu/ir/arithmetic.h"

struct cell {
#define DECLARE_FIELD(number, T, ...) T field##number;
    FOR_EACH_FIELD(DECLARE_FIELD)
};

typedef pack<cell, COLUMNS> cells;

template <class T> PORTABLE T constant(const stage_words *stage, int number)
{
    return same_bits<T>(((const int64_t *)(stage + 1))[number]);
}

/* Of one point. All of a warp's threads must ask for the same neighbours. */
struct neighbours {
    const cells *row; /* the point's, amid the others that the stage reads */
    int plane_rows;   /* how many of those are in each plane */
    int column;
    grid_point at; /* within the stage's box, or as near as that goes */

    template <class T> __device__ __forceinline__ T near(T cell::*field, int z, int y, int x) const
    {
        int wanted = column + x;
        T element = row[z * plane_rows + y].lanes[(wanted + COLUMNS) % COLUMNS].*field;
        if (wanted >= 0 && wanted < COLUMNS)
            return element;
        return shuffled(element, [&](uint32_t word) {
            return wanted < 0 ? __shfl_up_sync(EVERY_LANE, word, 1)
                              : __shfl_down_sync(EVERY_LANE, word, 1);
        });
    }

    /* The flags say which of the input's strides are not 0. */
    template <class T, bool IS_COUNTER, bool Z, bool Y, bool X>
    __device__ __forceinline__ T far(const stage_words *stage, int word) const
    {
        const auto &input = *(const far_words *)((const int64_t *)stage + word);
        int64_t position =
            (Z ? at.z * input.z : 0) + (Y ? at.y * input.y : 0) + (X ? at.x * input.x : 0);
        if constexpr (IS_COUNTER)
            return (T)(input.start + position);
        else
            return load_pack<1>((const T *)input.start + position).lanes[0];
    }
};
