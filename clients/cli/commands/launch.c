#include <ctype.h>
#include <string.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/files.h"
#include "clients/cli/follow.h"
#include "clients/cli/headers.h"
#include "clients/cli/members.h"
#include "clients/cli/report.h"

/* KEY=VALUE, or a bare KEY for true. The daemon judges the keys. */
static bool append_attribute(struct buffer *job, const char *text, size_t length,
                             struct error *error)
{
    size_t key_length = strcspn(text, "=:");
    buffer_append_text(job, ",");
    member_quote(job, text, key_length);
    buffer_append_text(job, ":");
    if (key_length == length)
        buffer_append_text(job, "true");
    else if (strncmp(text, "shape=", key_length + 1) == 0)
        return members_append_extents(job, text + key_length + 1, length - key_length - 1, error);
    else
        member_quote(job, text + key_length + 1, length - key_length - 1);
    return true;
}

/* Up to the first colon that is not a slice's, as that of x[1:] is. */
static size_t field_length(const char *word)
{
    size_t length = 0;
    for (int depth = 0; word[length] && (depth > 0 || word[length] != ':'); length++)
        depth += (word[length] == '[') - (word[length] == ']');
    return length;
}

/* out:c:like=a is {"out":"c","like":"a"}. */
static bool append_argument(struct buffer *job, const char *word, struct error *error)
{
    size_t length = field_length(word);
    member_separate(job);
    if (!isalpha((unsigned char)*word) || !word[length])
        return members_append_operand(job, word, error);

    buffer_append_text(job, "{");
    member_quote(job, word, length);
    buffer_append_text(job, ":");
    word += length + 1;
    length = field_length(word);
    member_quote(job, word, length);
    while (word[length]) {
        word += length + 1;
        length = strcspn(word, ":");
        if (!append_attribute(job, word, length, error))
            return false;
    }
    buffer_append_text(job, "}");
    return true;
}

static bool append_arguments(struct session *session, struct buffer *job)
{
    struct error error = {0};
    member_key(job, "args");
    buffer_append_text(job, "[");
    for (int i = 1; i < session->arguments.operand_count; i++) {
        if (!append_argument(job, session->arguments.operands[i], &error)) {
            error_prefix(&error, "argument %d of the kernel: ", i);
            return report_usage(session, &error);
        }
    }
    buffer_append_text(job, "]");
    return true;
}

static bool launch(struct session *session)
{
    const char *name = session->arguments.operands[0];
    struct buffer source = {0};
    struct buffer job = {0};
    bool ok = files_read_text(session, name, &source);
    if (ok) {
        session->source_name = strcmp(name, "-") == 0 ? "<stdin>" : name;
        session->source = source.data;
        buffer_append_text(&job, "{\"op\":\"launch\",\"source\":");
        member_quote(&job, source.data, source.length);
        ok = headers_append(session, &job, name, source.data) && append_arguments(session, &job) &&
             follow_new_job(session, &job);
        session->source = NULL;
    }
    buffer_free(&source);
    buffer_free(&job);
    return ok;
}

static const struct flag flags[] = {
    {"entry", "NAME", "which kernel, if the file has several or a template", FORM_TEXT},
    {"grid", "X,Y,Z", "the blocks; Y and Z are optional", FORM_EXTENTS},
    {"block", "X,Y,Z", "the threads in a block", FORM_EXTENTS},
    {"threads", "X,Y,Z", "the threads in all, in place of --grid", FORM_EXTENTS},
    {"shared-bytes", "N", "dynamic shared memory for each block", FORM_NUMBER, "shared_bytes"},
    {"define", "NAME=VALUE", "a macro, 1 if it has no value; may be repeated", FORM_DEFINES,
     "defines", .letter = 'D'},
    {"include", "FOLDER", "where else to look for headers; may be repeated", .letter = 'I'},
    {"constant", "NAME=VALUE", "fill a __constant__ variable; may be repeated", FORM_NAMED_OPERANDS,
     "constants"},
    {"expect", "OUT=EXPR", "check an output against an expression; may be repeated",
     FORM_NAMED_TEXTS},
    {"sweep", "JSON", "a row of a sweep, such as {\"block\":64}; may be repeated", FORM_DOCUMENTS},
    {"flops", "N", "the kernel's operations, for its GFLOP/s (0)", FORM_NUMBER},
    {"bytes", "N", "its traffic, for its GB/s (the arguments' sizes)", FORM_NUMBER},
    {0},
};

const struct command launch_command = {
    "launch",
    "FILE [ARGUMENT...]",
    "compile a CUDA kernel and run it",
    "Compiles the CUDA source in FILE, runs its kernel, and prints its output and small results.\n"
    "The headers that it includes are sent with it, from beside it or from the folders of -I.\n"
    "Ctrl-C cancels the job. Give one ARGUMENT for each of the kernel's parameters:\n"
    "\n"
    "  5, -0.5, 1e6                     a number\n"
    "  x                                the array x, read-only\n"
    "  inout:x                          a copy of x, which replaces x on success\n"
    "  out:y:like=x                     zeros in the shape of x, which become y\n"
    "  out:y:shape=64,64:dtype=float32  the same, by shape; the dtype is optional\n"
    "  in:m:pitched, pitch:m            a matrix with padded rows, and their pitch\n"
    "  texture:x                        a texture object\n"
    "  [1,2,3]                          a list, or any other argument in the API's JSON",
    "gpujob launch hello.cu --grid 2 --block 4\n"
    "gpujob launch add.cu --threads 1e6 a b out:c:like=a 1e6 --expect c=a+b\n"
    "gpujob launch mm.cu -DTILE=16 --threads 512,512 --block 16,16 A B out:C:like=A 512\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {flags, job_flags},
    .run = launch,
};
