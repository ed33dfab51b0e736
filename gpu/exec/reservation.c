#include "gpu/exec/reservation.h"

#include <inttypes.h>
#include <string.h>

#include "gpu/exec/cursor.h"

#define DOWNLOAD_ALIGNMENT 8

static int64_t download_bytes(const struct program *program, int output)
{
    return program->outputs[output].is_downloaded && !program->outputs[output].echo
               ? program->values[program->outputs[output].value].bytes
               : 0;
}

bool reservation_init(struct reservation *memory, struct device *device,
                      const struct program *program, struct arena *arena, struct error *error)
{
    size_t values = (size_t)program->value_count;
    int64_t *offsets =
        arena_allocate(arena, ((size_t)program->output_count + 1) * sizeof *offsets, error);
    *memory =
        (struct reservation){device,
                             program,
                             (struct block **)arena_allocate(
                                 arena, (size_t)program->buffer_count * sizeof(void *), error),
                             (struct block **)arena_allocate(arena, values * sizeof(void *), error),
                             (char **)arena_allocate(arena, values * sizeof(void *), error),
                             offsets};
    for (int i = 0; offsets && i < program->output_count; i++)
        offsets[i + 1] = offsets[i] + round_up(download_bytes(program, i), DOWNLOAD_ALIGNMENT);
    return !error_is_set(error);
}

static bool acquire_unless_empty(struct block **block, struct allocator *allocator, int64_t bytes,
                                 struct account *account, struct error *error)
{
    *block = bytes ? allocator_acquire(allocator, bytes, account, error) : NULL;
    return *block || !bytes;
}

static bool acquire_values(struct reservation *memory, struct error *error)
{
    const struct program *program = memory->program;
    for (int i = 0; i < program->buffer_count; i++) {
        memory->buffers[i] = allocator_acquire(memory->device->memory, program->buffer_bytes[i],
                                               memory->account, error);
        if (!memory->buffers[i])
            return false;
    }
    for (int i = 0; i < program->value_count; i++) {
        const struct value *value = &program->values[i];
        struct block *block = value->array                 ? value->array->block
                              : value->buffer == NO_BUFFER ? NULL
                                                           : memory->buffers[value->buffer];
        memory->blocks[i] = block ? block_retain(block) : NULL;
        memory->addresses[i] = block ? block->address : NULL;
    }
    return true;
}

static bool has_condition(const struct program *program)
{
    for (int i = 0; i < program->region_count; i++) {
        if (region_has_condition(program->regions[i]))
            return true;
    }
    return false;
}

bool reservation_acquire(struct reservation *memory, int64_t scratch_bytes, struct account *account,
                         struct error *error)
{
    const struct program *program = memory->program;
    struct device *device = memory->device;
    int64_t result_bytes = memory->download_offsets[program->output_count] +
                           has_condition(program) * (int64_t)sizeof(struct loop_tally);
    memory->account = account;
    if (acquire_values(memory, error) &&
        acquire_unless_empty(&memory->lent[0], device->memory, memory->lent_bytes[0], account,
                             error) &&
        acquire_unless_empty(&memory->lent[1], device->memory, memory->lent_bytes[1], account,
                             error) &&
        acquire_unless_empty(&memory->scratch, device->memory, scratch_bytes, account, error) &&
        acquire_unless_empty(&memory->staged_literals, device->pinned,
                             program_literal_bytes(program), NULL, error) &&
        acquire_unless_empty(&memory->staged_results, device->pinned, result_bytes, NULL, error))
        return true;
    reservation_release(memory);
    return false;
}

static void release(struct block **block)
{
    block_release(*block);
    *block = NULL;
}

void reservation_release(struct reservation *memory)
{
    for (int index = 0; index < memory->program->value_count; index++)
        release(&memory->blocks[index]);
    for (int index = 0; index < memory->program->buffer_count; index++)
        release(&memory->buffers[index]);
    release(&memory->lent[0]);
    release(&memory->lent[1]);
    release(&memory->scratch);
    release(&memory->staged_literals);
    release(&memory->staged_results);
}

bool reservation_scrub(const struct reservation *memory, struct stream *stream, struct error *error)
{
    for (int index = 0; index < memory->program->buffer_count; index++) {
        if (!block_scrub_for(memory->buffers[index], memory->program->lender, stream, error))
            return false;
    }
    return !memory->scratch ||
           block_scrub_for(memory->scratch, memory->program->lender, stream, error);
}

static bool copy(const struct reservation *memory, struct stream *stream, void *to,
                 const void *from, int64_t bytes, _Atomic int64_t *counter, struct error *error)
{
    struct backend *backend = memory->device->backend;
    *counter += bytes;
    return backend->functions->copy(backend, stream, to, from, bytes, error);
}

bool reservation_upload(const struct reservation *memory, struct stream *stream,
                        struct error *error)
{
    char *staged = memory->staged_literals->address;
    for (int index = 0; index < memory->program->value_count; index++) {
        const struct value *value = &memory->program->values[index];
        if (!value->literal || value->bytes == 0)
            continue;
        memcpy(staged, value->literal, (size_t)value->bytes);
        if (!copy(memory, stream, memory->addresses[index], staged, value->bytes,
                  &memory->device->uploaded_bytes, error))
            return false;
        staged += value->bytes;
    }
    return true;
}

static void trade(struct reservation *memory, const struct region *loop)
{
    for (const struct carry *carry = loop->carries; carry < loop->carries + loop->carry_count;
         carry++) {
        struct block *entry = memory->blocks[carry->exit];
        struct block *exit = memory->blocks[carry->entry];
        memory->blocks[carry->entry] = entry;
        memory->blocks[carry->exit] = exit;
        char *filled = memory->addresses[carry->exit];
        memory->addresses[carry->exit] = memory->addresses[carry->entry];
        memory->addresses[carry->entry] = filled;
    }
}

/* From one task to the next, an inner loop turns before those around it. */
void reservation_turn_to(struct reservation *memory, uint64_t turns)
{
    while (memory->turns != turns) {
        const struct region *loop =
            memory->program->loops[63 - __builtin_clzll(memory->turns ^ turns)];
        trade(memory, loop);
        memory->turns ^= turn_of(loop);
    }
}

struct chunk_context reservation_context(const struct reservation *memory, struct stream *stream)
{
    return (struct chunk_context){
        .stream = stream,
        .values = memory->addresses,
        .blocks = memory->blocks,
        .scratch = memory->scratch ? memory->scratch->address : NULL,
        .account = memory->account,
        .lender = memory->program->lender,
    };
}

bool reservation_copy_outputs(const struct reservation *memory, struct array *const *copies,
                              struct stream *stream, struct error *error)
{
    struct backend *backend = memory->device->backend;
    for (int i = 0; i < memory->program->output_count; i++) {
        const char *source = memory->addresses[memory->program->outputs[i].value];
        if (copies[i] && !(block_scrub(copies[i]->block, stream, error) &&
                           (array_bytes(copies[i]) == 0 ||
                            backend->functions->copy(backend, stream, copies[i]->block->address,
                                                     source, array_bytes(copies[i]), error))))
            return false;
    }
    return true;
}

static bool is_due(const struct program *program, int index, const struct region *loop)
{
    const struct output *output = &program->outputs[index];
    return !loop || (output->alarm && program->values[output->value].usage.first < loop->begin);
}

static char *staged_output(const struct reservation *memory, int output)
{
    return memory->staged_results->address + memory->download_offsets[output];
}

bool reservation_download_outputs(const struct reservation *memory, const struct region *loop,
                                  struct stream *stream, struct error *error)
{
    const struct program *program = memory->program;
    for (int i = 0; i < program->output_count; i++) {
        int64_t bytes = download_bytes(program, i);
        if (bytes > 0 && is_due(program, i, loop) &&
            !copy(memory, stream, staged_output(memory, i),
                  memory->addresses[program->outputs[i].value], bytes,
                  &memory->device->downloaded_bytes, error))
            return false;
    }
    return true;
}

bool reservation_download_condition(const struct reservation *memory, const struct region *test,
                                    struct stream *stream, struct error *error)
{
    const struct program *program = memory->program;
    return copy(memory, stream, staged_output(memory, program->output_count),
                memory->addresses[test->condition], 1, &memory->device->downloaded_bytes, error);
}

const void *reservation_output(const struct reservation *memory, int output)
{
    return memory->staged_results ? staged_output(memory, output) : NULL;
}

bool reservation_check_alarms(const struct reservation *memory, const struct region *loop,
                              struct error *error)
{
    const struct program *program = memory->program;
    for (int i = 0; i < program->output_count; i++) {
        const struct output *output = &program->outputs[i];
        int64_t flag = 0;
        if (output->alarm && is_due(program, i, loop))
            memcpy(&flag, staged_output(memory, i), (size_t)dtype_size(output->dtype));
        if (!flag)
            continue;
        struct error fate = *output->alarm;
        if (output->dtype != DTYPE_BOOL)
            error_append(&fate, "; it is member %" PRId64 " of the batch, counting from 0",
                         ALARM_FIRST_MEMBER - flag);
        return error_adopt(error, &fate);
    }
    return true;
}

bool reservation_condition(const struct reservation *memory)
{
    return *staged_output(memory, memory->program->output_count);
}

struct loop_tally *reservation_tally(const struct reservation *memory)
{
    return (struct loop_tally *)staged_output(memory, memory->program->output_count);
}
