/*
 * What a thread of strips.cuh does with its part of one row. The generated source defines, after
 * neighbours.cuh:
 *
 *     HALO_Z, HALO_Y, HALO_X   how far in from a strip's sides a pass spoils it
 *     TILE_ROWS                the rows of a strip, one for each warp
 *     HAS_PLANES, HAS_ROWS     whether the grid has more than one
 *     IS_ALIGNED               whether its width is a multiple of COLUMNS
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

/* A thread's points in each plane. */
struct share {
    int columns[COLUMNS];
    int first; /* before it is wrapped */
    int y;
    bool stores;
};

PORTABLE share share_of(const strips_arguments &launch, int strip)
{
    const int width = WARP * COLUMNS - 2 * HALO_X, height = TILE_ROWS - 2 * HALO_Y;
    const int across = threadIdx.x % WARP * COLUMNS - HALO_X;
    const int down = threadIdx.x / WARP % TILE_ROWS - HALO_Y;
    const int y = HAS_ROWS ? strip / launch.strips.x % launch.strips.y * height + down : 0;
    share own;
    own.first = strip % launch.strips.x * width + across;
    own.y = HAS_ROWS ? wrapped(y, launch.size.y) : 0;
    own.stores = across >= 0 && across < width && own.first < launch.size.x && down >= 0 &&
                 down < height && y < launch.size.y;
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        own.columns[i] = wrapped(own.first + i, launch.size.x);
    return own;
}

PORTABLE int64_t row_start(const strips_arguments &launch, const share &own, int z)
{
    return (int64_t)(HAS_ROWS ? z * launch.size.y + own.y : z) * launch.size.x;
}

PORTABLE cells load_row(const strips_arguments &launch, const share &own, int z)
{
    int64_t start = row_start(launch, own, HAS_PLANES ? wrapped(z, launch.size.z) : 0);
    cells row = {};
#define LOAD_FIELD(number, T, next, is_loaded, is_stored) \
    if constexpr (is_loaded)                              \
        load_field(row, &cell::field##number, (const T *)launch.from[number] + start, own.columns);
    FOR_EACH_FIELD(LOAD_FIELD)
    return row;
}

PORTABLE void store_row(const strips_arguments &launch, const share &own, int z, const cells &row)
{
    int64_t start = row_start(launch, own, z) + own.first;
#define STORE_FIELD(number, T, next, is_loaded, is_stored)                     \
    if (is_stored && own.stores)                                               \
        store_field(row, &cell::field##number, (T *)launch.to[number] + start, \
                    launch.size.x - own.first);
    FOR_EACH_FIELD(STORE_FIELD)
}

/* A stage's result for a row of plane z. */
template <void STAGE(const stage_words *, neighbours, bool, cell &)>
PORTABLE cells run_stage(const strips_arguments &launch, int word, const share &own, int z,
                         const cells *row, int plane_rows)
{
    const auto *stage = (const stage_words *)(launch.words + word);
    uint32_t deep = HAS_PLANES ? wrapped(z, launch.size.z) - stage->start.z : 0;
    uint32_t down = HAS_ROWS ? own.y - stage->start.y : 0;
    bool is_in_planes = !HAS_PLANES || deep < (uint32_t)stage->size.z;
    bool is_in_rows = !HAS_ROWS || down < (uint32_t)stage->size.y;
    cells result = *row;
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
        uint32_t across = own.columns[i] - stage->start.x;
        bool is_in_columns = across < (uint32_t)stage->size.x;
        grid_point at = {is_in_planes ? (int)deep : 0, is_in_rows ? (int)down : 0,
                         is_in_columns ? (int)across : 0};
        STAGE(stage, neighbours{row, plane_rows, i, at},
              is_in_planes && is_in_rows && is_in_columns, result.lanes[i]);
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
