/* jobs, wait and cancel. */

#include <string.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/display/table.h"
#include "clients/cli/display/text.h"
#include "clients/cli/follow.h"
#include "clients/cli/http/call.h"
#include "clients/cli/report.h"

#define DEFAULT_LIMIT "20"
#define OUTLINE_WIDTH 48

/* The start of a job's steps, on one line. */
static void cell_outline(struct buffer *text, const json_t *value)
{
    for (const char *line = json_string_value(value); line && *line;) {
        size_t length = strcspn(line, "\n");
        text_append_safely(text, line, length);
        if (line[length])
            buffer_append_text(text, length > 0 && line[length - 1] == ':' ? " " : "; ");
        line += length + strspn(line + length, "\n ");
    }
    if (text->data && text_width(text->data) > OUTLINE_WIDTH) {
        text->length = (size_t)text_length_within(text->data, OUTLINE_WIDTH - 3);
        buffer_append_text(text, "...");
    }
}

static void print_jobs(struct session *session, const json_t *page)
{
    static const struct column columns[] = {
        {"ID", "id", cell_text},
        {"WORKSPACE", "workspace", cell_text},
        {"STATUS", "status", cell_text},
        {"DONE", "progress", cell_share, true},
        {"OP", "op", cell_text},
        {"COMPUTES", "summary.text", cell_outline},
        {"CREATED", "created_at", cell_time, true},
        {"TOTAL", "timings.total_ms", cell_milliseconds, true},
        {"KERNEL", "timings.kernel_ms", cell_milliseconds, true},
        {"ERROR", "error.code", cell_text},
        {"BEHIND", "behind", cell_text},
        {"LABEL", "label", cell_text},
        {0},
    };
    table_print(columns, value_at(page, "jobs"));
    if (json_array_size(value_at(page, "jobs")) == 0)
        report_note(session, "There are no such jobs.");
    if (value_at(page, "next"))
        report_note(session, "For earlier jobs, add --before %s", text_at(page, "next"));
}

static bool list(struct session *session)
{
    const char *limit = arguments_value(&session->arguments, "limit");
    struct exchange exchange = {"GET"};
    exchange_aim(&exchange, "/v1/jobs", "", "");
    exchange_ask(&exchange, "limit", limit ? limit : DEFAULT_LIMIT);
    call_ask_flags(session, &exchange);
    return call_and_print(session, &exchange, print_jobs);
}

static const struct flag jobs_flags[] = {
    {"status", "STATUS", "only those queued, running, succeeded, failed and so on", FORM_QUERY},
    {"limit", "N", "the most to list (" DEFAULT_LIMIT ")", .letter = 'n'},
    {"before", "ID", "only those older than this job", FORM_QUERY},
    {0},
};

const struct command jobs_command = {
    "jobs",
    "",
    "list recent jobs",
    "Lists the workspace's jobs, latest first. To see one's result or its error, use wait.",
    "gpujob jobs\n"
    "gpujob jobs --status failed -n 5\n",
    .flags = {jobs_flags},
    .run = list,
};

static bool wait_for_all(struct session *session)
{
    return commands_for_each(session, follow_job);
}

const struct command wait_command = {
    "wait",
    "ID...",
    "wait for jobs, and print their results",
    "Waits for each job to end, and prints it as run would have.\n"
    "The first that does not succeed gives the exit status. Ctrl-C leaves the jobs running.",
    "gpujob wait \"$(gpujob run --detach heat.json)\"\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = wait_for_all,
};

static void print_status(struct session *session, const json_t *job)
{
    static const struct phrase phrases[] = {
        {"", "id", cell_text}, {": ", "status", cell_text}, {0}};
    cell_print_phrases(job, phrases);
}

static bool cancel_one(struct session *session, const char *id)
{
    struct exchange exchange = {"POST"};
    exchange_aim(&exchange, "/v1/jobs/", id, "/cancel");
    return call_and_print(session, &exchange, print_status);
}

static bool cancel_all(struct session *session)
{
    return commands_for_each(session, cancel_one);
}

const struct command cancel_command = {
    "cancel",
    "ID...",
    "cancel jobs",
    "Cancels jobs, and prints the status of each. One that has already ended stays as it was.",
    "gpujob cancel 9e3a8631e93394cb-3\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = cancel_all,
};
