#include "gpu/cpu/gather.h"

#include <string.h>

#include "gpu/core/macros.h"
#include "gpu/cpu/vectorize.h"

static inline __attribute__((always_inline)) void copy_strided(char *restrict to,
                                                               const char *restrict from,
                                                               int64_t stride, int64_t size,
                                                               int64_t count)
{
    if (stride == 0) {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from, (size_t)size);
    } else {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from + i * stride * size, (size_t)size);
    }
}

void gather_strided(void *to, const void *from, int64_t stride, int size, int64_t count)
{
    /* With a constant size, each memcpy becomes one move. */
    if (stride == 1)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        copy_strided(to, from, stride, 1, count);
    else if (size == 2)
        copy_strided(to, from, stride, 2, count);
    else if (size == 4)
        copy_strided(to, from, stride, 4, count);
    else
        copy_strided(to, from, stride, 8, count);
}

VECTORIZED static void count_from(void *to, enum dtype dtype, int64_t first, int64_t stride,
                                  int count)
{
    if (dtype == DTYPE_FLOAT64) {
        for (int i = 0; i < count; i++)
            ((double *)to)[i] = (double)first + (double)stride * i;
    } else {
        for (int i = 0; i < count; i++)
            ((int64_t *)to)[i] = first + stride * i;
    }
}

/* Finds the coordinates of a group's element, and returns its distance from the group's first. */
static int64_t locate(const struct task *task, const struct access *input,
                      const struct axis_group *group, int64_t index, int64_t *coordinates)
{
    int64_t position = 0;
    for (int axis = group->last - 1; axis >= group->first; axis--) {
        int64_t carried = axis > group->first ? index / task->space.extents[axis] : 0;
        coordinates[axis] = index - carried * task->space.extents[axis];
        position += coordinates[axis] * input->strides[axis];
        index = carried;
    }
    return position;
}

/* Moves along the group's last axis, at most to its end, and returns the change of position. */
static int64_t advance(const struct task *task, const struct access *input,
                       const struct axis_group *group, int64_t steps, int64_t *coordinates)
{
    int64_t change = 0;
    for (int axis = group->last - 1; axis >= group->first; axis--, steps = 1) {
        coordinates[axis] += steps;
        change += steps * input->strides[axis];
        if (coordinates[axis] < task->space.extents[axis])
            break;
        change -= coordinates[axis] * input->strides[axis];
        coordinates[axis] = 0;
    }
    return change;
}

const void *gather_run(const struct task *task, const struct access *input, char *const *values,
                       const struct run *run, void *buffer)
{
    int64_t coordinates[SHAPE_MAX_RANK] = {0};
    int64_t position = input->offset + locate(task, input, &task->kept, run->kept, coordinates) +
                       locate(task, input, &task->reduced, run->reduced, coordinates);

    const struct axis_group *group = run->along_kept ? &task->kept : &task->reduced;
    int inner = group->last - 1;
    int64_t stride = inner < group->first ? 1 : input->strides[inner];
    bool is_linear = task_is_linear(task, input, group, stride);
    int64_t size = dtype_size(input->dtype);

    for (int done = 0; done < run->count;) {
        int count = run->count - done;
        if (!is_linear)
            count = (int)smaller(count, task->space.extents[inner] - coordinates[inner]);
        char *to = (char *)buffer + done * size;
        if (input->value == VALUE_COUNTER)
            count_from(to, input->dtype, position, stride, count);
        else if (stride == 1 && count == run->count)
            return values[input->value] + position * size;
        else
            gather_strided(to, values[input->value] + position * size, stride, (int)size, count);
        done += count;
        if (!is_linear)
            position += advance(task, input, group, count, coordinates);
    }
    return buffer;
}
