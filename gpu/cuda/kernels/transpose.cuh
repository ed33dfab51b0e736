/*
 * output[k] = body(inputs at k), for inputs that run through memory along another axis than the
 * output does. Square tiles of results are turned over in shared memory, so that both the reads and
 * the writes are coalesced. The generated source defines, after inputs.cuh: body, output_type and
 * LANES. A tile's rows lie along that other axis, and its columns along the last.
 */

#define TILE TRANSPOSE_TILE
#define LINES (TRANSPOSE_THREADS / TILE) /* that the block covers at once */
/* Leaves a thread the registers to have all its loads in flight. */
#define MIN_BLOCKS (INPUT_COUNT == 1 ? 4 : 2)
static_assert(LANES * LINES == TILE);

struct tile {
    index_type corner; /* its index */
    int rows;
    int columns;

    __device__ index_type position(const arguments &launch, int access, int row, int column) const
    {
        const int64_t *strides = launch.words + INPUT_WORD(RANK, access) + 1;
        return position_of(launch, access, corner, 0) + row * (index_type)strides[launch.row_axis] +
               column * (index_type)strides[RANK - 1];
    }
};

/* Tiles run across the columns, down the rows, and then through all the other axes. */
PORTABLE tile take_tile(const arguments &launch)
{
    const index_type columns = launch.words[(RANK - 1) * AXIS_WORDS + AXIS_EXTENT];
    const index_type rows = launch.rows;
    const index_type between = launch.rows_between;
    /* No array has 2^32 tiles, and dividing in 64 bits would take longer than all the rest. */
    uint32_t across = (columns + TILE - 1) / TILE;
    uint32_t down = (rows + TILE - 1) / TILE;
    uint32_t number = launch.kept_begin + blockIdx.x;
    uint32_t plane = number / across / down;
    index_type row = (index_type)(number / across % down) * TILE;
    index_type column = (index_type)(number % across) * TILE;
    index_type before = plane / (uint32_t)between;
    return {((before * rows + row) * between + plane % (uint32_t)between) * columns + column,
            (int)min(rows - row, (index_type)TILE), (int)min(columns - column, (index_type)TILE)};
}

/* Places beyond the tile's edge repeat the element there. */
template <class T, bool IS_COUNTER>
PORTABLE pack<T, LANES> read_columns(const arguments &launch, int input, tile tile)
{
    pack<T, LANES> result;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        int row = min((int)(threadIdx.x % TILE), tile.rows - 1);
        int column = min((int)(threadIdx.x / TILE) + lane * LINES, tile.columns - 1);
        result.lanes[lane] =
            read_at<T, 1, IS_COUNTER>(launch, input, tile.position(launch, input, row, column))
                .lanes[0];
    }
    return result;
}

extern "C" __global__ void __launch_bounds__(TRANSPOSE_THREADS, MIN_BLOCKS)
    transpose(const __grid_constant__ arguments launch)
{
    /* The padding puts the elements of a row in different banks. */
    const int PADDING = sizeof(output_type) < 4 ? 4 / sizeof(output_type) : 1;
    __shared__ output_type results[TILE][TILE + PADDING];
    const tile tile = take_tile(launch);
    const int place = threadIdx.x % TILE;
    const int first_line = threadIdx.x / TILE;

#define READ_COLUMNS(number, T, mode, is_counter) read_columns<T, is_counter>(launch, number, tile),
    inputs<LANES> in = {FOR_EACH_INPUT(READ_COLUMNS)};
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        results[first_line + lane * LINES][place] = body(launch, in, lane);
    __syncthreads();

    if (place >= tile.columns)
        return;
    output_type *output =
        (output_type *)launch.output + tile.position(launch, PLACEMENT, first_line, place);
    const int64_t stride = LINES * launch.words[INPUT_WORD(RANK, PLACEMENT) + 1 + launch.row_axis];
#pragma unroll
    for (int lane = 0; lane < LANES; lane++, output += stride) {
        if (first_line + lane * LINES < tile.rows)
            *output = results[place][first_line + lane * LINES];
    }
}
