#include "server/workspace/function_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct function_version *function_version_create(const char *name, const char *text, size_t length,
                                                 struct error *error)
{
    struct function_version *version = allocate_zeroed(sizeof *version, error);
    if (!version)
        return NULL;
    version->references = 1;
    snprintf(version->name, sizeof version->name, "%s", name);
    if (definition_decode(&version->definition, text, length, error))
        return version;
    function_version_release(version);
    return NULL;
}

void function_version_release(struct function_version *version)
{
    if (!version || --version->references > 0)
        return;
    for (size_t i = 0; function_version_kernel(version, i); i++)
        registered_kernel_release(function_version_kernel(version, i));
    buffer_free(&version->kernels);
    buffer_free(&version->callees);
    definition_free(&version->definition);
    free(version);
}

struct registered_kernel *function_version_kernel(const struct function_version *version,
                                                  size_t index)
{
    return index < version->kernels.length / sizeof(void *)
               ? ((struct registered_kernel **)version->kernels.data)[index]
               : NULL;
}

bool function_version_add_kernel(struct function_version *version, struct registered_kernel *kernel,
                                 struct error *error)
{
    buffer_append(&version->kernels, (const void *)&kernel, sizeof(void *));
    if (version->kernels.failed)
        registered_kernel_release(kernel);
    return !version->kernels.failed || fail_host_memory(error);
}

/* The link that leads to the version, or to where it would go. */
static struct function_version **link_for(struct function_table *table, const char *name,
                                          int64_t number)
{
    struct function_version **link = &table->first;
    for (; *link; link = &(*link)->next) {
        int order = strcmp((*link)->name, name);
        if (order > 0 || (order == 0 && (number == 0 || (*link)->edition.number <= number)))
            break;
    }
    return link;
}

struct function_version *function_table_find(struct function_table *table, const char *name,
                                             int64_t number)
{
    struct function_version *version = *link_for(table, name, number);
    bool is_it = version && strcmp(version->name, name) == 0 &&
                 (number == 0 || version->edition.number == number);
    return is_it ? version : NULL;
}

bool function_table_has_room(struct function_table *table, const char *name, struct error *error)
{
    int count = 0;
    for (const struct function_version *version = *link_for(table, name, 0);
         version && strcmp(version->name, name) == 0; version = version->next)
        count++;
    return (count < FUNCTION_MAX_VERSIONS && table->count < FUNCTION_TABLE_CAPACITY) ||
           fail(error, ERROR_TOO_LARGE,
                "a function can have %d versions, and a workspace %d in all; delete one with "
                "DELETE /v1/functions/NAME?version=N",
                FUNCTION_MAX_VERSIONS, FUNCTION_TABLE_CAPACITY);
}

void function_table_put(struct function_table *table, struct function_version *version)
{
    struct function_version **link = link_for(table, version->name, version->edition.number);
    version->references++;
    version->next = *link;
    *link = version;
    table->count++;
}

void function_table_list(const struct function_table *table, const char *name,
                         struct buffer *versions)
{
    for (struct function_version *version = table->first; version; version = version->next) {
        if (name && strcmp(version->name, name) != 0)
            continue;
        buffer_append(versions, (const void *)&version, sizeof(void *));
        version->references += !versions->failed;
    }
}

void function_list_free(struct buffer *versions)
{
    for (size_t i = 0; function_list_at(versions, i); i++)
        function_version_release(function_list_at(versions, i));
    buffer_free(versions);
}

void function_table_remove(struct function_table *table, struct function_version *version)
{
    *link_for(table, version->name, version->edition.number) = version->next;
    table->count--;
    version->is_deleted = true;
    function_version_release(version);
}

void function_table_clear(struct function_table *table)
{
    while (table->first)
        function_table_remove(table, table->first);
}
