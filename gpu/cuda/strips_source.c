#include "gpu/cuda/strips_source.h"

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/source.h"

int stage_word_count(const struct stage *stage)
{
    int words = WORDS_OF(stage_words) + stage->task->constant_count;
    for (int i = 0; i < stage->task->body.length; i++)
        words += stage->taps[i].kind == TAP_FAR ? WORDS_OF(far_words) : 0;
    return words;
}

struct exchanges stage_exchanges(const struct strips *strips, const struct stage *stage)
{
    struct exchanges all = {0};
    for (const struct tap *tap = stage->taps; tap < stage->taps + stage->task->body.length; tap++) {
        union point by = strips_turn(strips, tap->by);
        if (tap->kind != TAP_NEAR || by.y == 0)
            continue;
        all.planes |= 1U << (by.z + strips_turn(strips, stage->reach).z);
        all.fields |= 1U << tap->field;
    }
    return all;
}

static void write_stage(struct buffer *text, const struct strips *strips, const struct stage *stage,
                        int number)
{
    const struct task *task = stage->task;
    buffer_printf(text,
                  "PORTABLE void stage%d(const stage_words *launch, neighbours of, bool is_inside, "
                  "cell &out) {\n",
                  number);
    for (int i = 0, word = WORDS_OF(stage_words) + task->constant_count; i < task->body.length;
         i++) {
        const struct tap *tap = &stage->taps[i];
        const struct instruction *instruction = &task->body.code[i];
        union point by = strips_turn(strips, tap->by);
        if (tap->kind == TAP_COMPUTED)
            source_write_statement(text, &task->body, i, false);
        if (tap->kind == TAP_NEAR)
            buffer_printf(text, "    const auto v%d = of.near(&cell::field%d, %d, %d, %d);\n", i,
                          tap->field, (int)by.z, (int)by.y, (int)by.x);
        if (tap->kind != TAP_FAR)
            continue;
        buffer_printf(text, "    const auto v%d = of.far<%s, %d, %d, %d, %d>(launch, %d);\n", i,
                      source_type(instruction->dtype),
                      task->reads[instruction->operands[0]].value == VALUE_COUNTER, by.z != 0,
                      by.y != 0, by.x != 0, word);
        word += WORDS_OF(far_words);
    }
    for (int i = 0; i < task->write_count; i++) {
        buffer_printf(text, "    out.field%d = ", stage->writes[i]);
        if (stage->keeps[i] >= 0)
            buffer_printf(text,
                          "!is_inside ? of.near(&cell::field%d, 0, 0, 0) : ", stage->keeps[i]);
        buffer_printf(text, "v%d;\n", task_result(task, i));
    }
    buffer_append_text(text, "}\n");
}

void strips_write_source(struct cuda_task *prepared)
{
    const struct stencil *stencil = prepared->base.task->stencil;
    const struct strips *strips = &prepared->strips;
    struct buffer *text = &prepared->leap_source.text;
    union point size = strips_turn(strips, stencil->size);
    prepared->leap_source.entries[0] = "strips";
    buffer_printf(text,
                  "#define COLUMNS %d\n#define TILE_ROWS %d\n#define DEPTH %d\n#define UNROLL %d\n"
                  "#define HALO_Z %d\n#define HALO_Y %d\n#define HALO_X %d\n#define HAS_PLANES %d\n"
                  "#define HAS_ROWS %d\n#define IS_ALIGNED %d\n#define FOR_EACH_FIELD(X)",
                  strips->columns, strips->rows, strips->depth, strips->unroll, (int)strips->halo.z,
                  (int)strips->halo.y, (int)strips->halo.x, size.z > 1, size.y > 1,
                  size.x % strips->columns == 0);
    for (int i = 0; i < stencil->field_count; i++) {
        const struct field *field = &stencil->fields[i];
        buffer_printf(text, " X(%d, %s, %d, %d, %d)", i, source_type(field->dtype), field->next,
                      field->is_loaded, field->is_stored);
    }
    buffer_append_text(text, "\n#define FOR_EACH_STAGE(X)");
    for (int i = 0, word = 0; i < stencil->stage_count;
         word += stage_word_count(&stencil->stages[i++])) {
        union point reach = strips_turn(strips, stencil->stages[i].reach);
        struct exchanges exchanges = stage_exchanges(strips, &stencil->stages[i]);
        buffer_printf(text, " X(%d, %d, %d, %d, %u, %u)", i, word, (int)reach.z, (int)reach.y,
                      exchanges.planes, exchanges.fields);
    }
    buffer_append_text(text, "\n#include \"gpu/cuda/kernels/neighbours.cuh\"\n");
    for (int i = 0; i < stencil->stage_count; i++)
        write_stage(text, strips, &stencil->stages[i], i);
    buffer_append_text(text, "#include \"gpu/cuda/kernels/strips.cuh\"\n");
}
