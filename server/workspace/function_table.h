/* One workspace's published functions. Nothing here locks; the workspace's lock guards a table. */
#pragma once

#include "api/definition.h"
#include "server/workspace/kernel_table.h"

/* "WORKSPACE/NAME" */
#define FUNCTION_PATH_SIZE (NAME_MAX_LENGTH + 1 + FUNCTION_MAX_NAME_LENGTH + 1)
#define FUNCTION_MAX_VERSIONS 100
#define FUNCTION_TABLE_CAPACITY 1000 /* versions, of all functions together */

/* Numbers start again once a whole function is deleted, so the time tells versions apart. */
struct edition {
    int64_t number;
    int64_t published_us; /* since 1970 */
};

/* Reference-counted. Once in a table, only its link and `is_deleted` change. */
struct function_version {
    atomic_int references;
    struct function_version *next;
    atomic_bool is_deleted;
    char name[FUNCTION_MAX_NAME_LENGTH + 1];
    struct edition edition;
    struct definition definition;
    struct buffer kernels; /* a reference to each `struct registered_kernel` that it launches */
    struct buffer callees; /* a `struct edition` for each of its calls, in order */
    int64_t host_bytes;
};

/* Starts as {0}. In order of name, and of each name the newest first. */
struct function_table {
    struct function_version *first;
    int count;
};

/* With its name and its definition. */
struct function_version *function_version_create(const char *name, const char *text, size_t length,
                                                 struct error *error);
/* Takes NULL too. */
void function_version_release(struct function_version *version);

/* Borrowed, or NULL past the last. */
struct registered_kernel *function_version_kernel(const struct function_version *version,
                                                  size_t index);
/* Takes the reference, even if it fails. */
bool function_version_add_kernel(struct function_version *version, struct registered_kernel *kernel,
                                 struct error *error);

/* Borrowed, or NULL. Number 0 is the newest. */
struct function_version *function_table_find(struct function_table *table, const char *name,
                                             int64_t number);
/* Fails with ERROR_TOO_LARGE if the function can have no more versions. */
bool function_table_has_room(struct function_table *table, const char *name, struct error *error);
/* Takes a reference. */
void function_table_put(struct function_table *table, struct function_version *version);
/* Appends a reference to each version of that function, or with NULL, of all. */
void function_table_list(const struct function_table *table, const char *name,
                         struct buffer *versions);
/* Releases those, and frees the list. */
void function_list_free(struct buffer *versions);
void function_table_remove(struct function_table *table, struct function_version *version);
void function_table_clear(struct function_table *table);

/* Borrowed, or NULL past the last. */
static inline struct function_version *function_list_at(const struct buffer *versions, size_t index)
{
    return index < versions->length / sizeof(void *)
               ? ((struct function_version **)versions->data)[index]
               : NULL;
}
