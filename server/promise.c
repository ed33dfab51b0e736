#include "server/promise.h"

#include <gnutls/crypto.h>
#include <stdio.h>
#include <string.h>

#include "server/job.h"

static bool digest(const char *text, size_t length, struct digest *digest, struct error *error)
{
    int status = gnutls_hash_fast(GNUTLS_DIG_SHA256, length ? text : "", length, digest->bytes);
    return status == 0 ||
           fail(error, ERROR_INTERNAL, "cannot compute a hash: %s", gnutls_strerror(status));
}

int digest_compare(const struct digest *a, const struct digest *b)
{
    return memcmp(a, b, sizeof *a);
}

bool idempotency_key_make(struct idempotency_key *key, const char *workspace, const char *text,
                          const struct buffer *body, struct error *error)
{
    if (!*text || strlen(text) > IDEMPOTENCY_KEY_MAX_BYTES)
        return fail_blaming(error, "Idempotency-Key", ERROR_INVALID_REQUEST,
                            "Idempotency-Key must have 1 to %d bytes, not %zu",
                            IDEMPOTENCY_KEY_MAX_BYTES, strlen(text));
    char scoped[NAME_MAX_LENGTH + 1 + IDEMPOTENCY_KEY_MAX_BYTES + 1];
    snprintf(scoped, sizeof scoped, "%s %s", workspace, text);
    key->is_set = digest(scoped, strlen(scoped), &key->hash, error) &&
                  digest(body->data, body->length, &key->body_hash, error);
    return key->is_set;
}

bool promise_owns_key(const struct job *job)
{
    return job->promise.key.is_set && !(job->is_stopped && job->stop.code == ERROR_STORAGE_FULL);
}

bool promise_matches(const struct job *job, struct job_query query)
{
    if (!query.key_hash)
        return job->number == query.number;
    return promise_owns_key(job) && digest_compare(&job->promise.key.hash, query.key_hash) == 0;
}
