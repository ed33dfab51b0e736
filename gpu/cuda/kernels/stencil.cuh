/*
 * What strips.cuh and tiles.cuh do with one row. The generated source defines, after
 * neighbours.cuh:
 *
 *     DEPTH                  the iterations in a pass
 *     HALO, LAG              the columns on each side, and the rows, that those spoil
 *     IS_ALIGNED             whether the width is a multiple of COLUMNS
 *     FOR_EACH_STAGE(X)      X(number, rows of reach, first word, a bit for each field read there)
 *     stageN
 */
#pragma once

/* Only what lies less than one extent outside. */
PORTABLE int wrapped(int coordinate, int extent)
{
    return coordinate + (coordinate < 0 ? extent : coordinate >= extent ? -extent : 0);
}

template <class T>
PORTABLE void load_field(cells &row, T cell::*field, const T *start, const int *columns)
{
    pack<T, COLUMNS> elements;
    if constexpr (IS_ALIGNED)
        elements = load_pack<COLUMNS>(start + columns[0]);
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        row.lanes[i].*field =
            IS_ALIGNED ? elements.lanes[i] : load_pack<1>(start + columns[i]).lanes[0];
}

template <class T> PORTABLE void store_field(const cells &row, T cell::*field, T *to, int room)
{
    pack<T, COLUMNS> elements;
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
        elements.lanes[i] = row.lanes[i].*field;
        if (!IS_ALIGNED && i < room)
            to[i] = elements.lanes[i];
    }
    if constexpr (IS_ALIGNED)
        store_pack(to, elements);
}

/* A thread's columns. */
struct share {
    int columns[COLUMNS];
    int first; /* before it is wrapped */
    bool stores;
};

PORTABLE share share_of(const strips_arguments &launch, int strip)
{
    const int useful = WARP * COLUMNS - 2 * HALO;
    const int offset = threadIdx.x % WARP * COLUMNS - HALO;
    share own;
    own.first = strip % launch.strips_across * useful + offset;
    own.stores = offset >= 0 && offset < useful && own.first < launch.width;
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        own.columns[i] = wrapped(own.first + i, launch.width);
    return own;
}

PORTABLE cells load_row(const strips_arguments &launch, const share &own, int y)
{
    int64_t start = (int64_t)wrapped(y, launch.height) * launch.width;
    cells row = {};
#define LOAD_FIELD(number, T, next, is_loaded, is_stored) \
    if constexpr (is_loaded)                              \
        load_field(row, &cell::field##number, (const T *)launch.from[number] + start, own.columns);
    FOR_EACH_FIELD(LOAD_FIELD)
    return row;
}

PORTABLE void store_row(const strips_arguments &launch, const share &own, int y, const cells &row)
{
    int64_t start = (int64_t)y * launch.width + own.first;
#define STORE_FIELD(number, T, next, is_loaded, is_stored)                     \
    if (is_stored && own.stores)                                               \
        store_field(row, &cell::field##number, (T *)launch.to[number] + start, \
                    launch.width - own.first);
    FOR_EACH_FIELD(STORE_FIELD)
}

/* A stage's result for row y, which lies between those above and below it. */
template <void STAGE(const int64_t *, neighbours, bool, cell &)>
PORTABLE cells run_stage(const strips_arguments &launch, int word, const share &own, int y,
                         const cells *row)
{
    const int64_t *box = launch.words + word;
    uint32_t down = wrapped(y, launch.height) - (int)box[BOX_TOP];
    bool is_in_rows = down < (uint32_t)box[BOX_HEIGHT];
    cells result = *row;
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
        uint32_t across = own.columns[i] - (int)box[BOX_LEFT];
        bool is_in_columns = across < (uint32_t)box[BOX_WIDTH];
        STAGE(box, neighbours{row, i, is_in_rows ? (int)down : 0, is_in_columns ? (int)across : 0},
              is_in_rows && is_in_columns, result.lanes[i]);
    }
    return result;
}

/* From the end of an iteration to the start of the next. */
PORTABLE cells carry_over(cells row)
{
#define NEXT_FIELD(number, T, next, ...) row.lanes[i].field##next,
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        row.lanes[i] = cell{FOR_EACH_FIELD(NEXT_FIELD)};
    return row;
}
