/* The route table, and the handlers that it lists. */
#pragma once

#include "api/formats/format.h"
#include "server/http/request.h"

#define MAX_WAIT_S 86400

/* Sets the request's route, subject and workspace name, and refuses unknown query parameters. */
bool routes_match(struct request *request, const char *method, const char *path);

/* jobs.c */
bool jobs_submit(struct request *request);
bool jobs_get(struct request *request);
bool jobs_cancel(struct request *request);
bool jobs_list(struct request *request);
/* Not a route: answers as a submit does, for a job that has ended. */
bool jobs_reply(struct request *request, struct job *job);

/* kernels.c */
bool kernels_put(struct request *request);
bool kernels_get(struct request *request);
bool kernels_delete(struct request *request);
bool kernels_list(struct request *request);
/* Not a route: compiles a job's launches, before it is submitted. */
bool kernels_compile_launches(struct request *request, struct plan *plan);

/* functions.c */
bool functions_put(struct request *request);
bool functions_get(struct request *request);
bool functions_delete(struct request *request);
bool functions_list(struct request *request);

/* calls.c */
bool calls_begin(struct request *request);
bool calls_receive(struct request *request, const char *piece, size_t length);
bool calls_finish(struct request *request);

/* call_form.c */
void call_form_end(struct request *request);

/* arrays.c */
bool arrays_describe(struct request *request);
bool arrays_save(struct request *request);
bool arrays_restore(struct request *request);
bool arrays_change(struct request *request);
bool arrays_delete(struct request *request);
/* A reference to the subject's newest good version, which is ready or stored. Takes `wait`. */
struct array *arrays_await_version(struct request *request);
/* For an array that has just been published. Returns its description. */
json_t *arrays_note_upload(struct request *request, const char *name, const struct array *array);

/* array_list.c */
bool arrays_list(struct request *request);

/* leases.c */
bool leases_change(struct request *request);
bool leases_delete(struct request *request);
/* Not a route: takes a submit's `lease`, `free` and `ttl_s`. The workspace must be open. */
bool leases_apply_to_job(struct request *request);

/* upload.c */
bool upload_begin(struct request *request);
bool upload_receive(struct request *request, const char *piece, size_t length);
bool upload_finish(struct request *request);
void upload_end(struct request *request);

/* multipart.c */
bool uploads_create(struct request *request);
bool uploads_list(struct request *request);
bool uploads_get(struct request *request);
bool uploads_delete(struct request *request);
bool uploads_commit(struct request *request);
bool uploads_part_begin(struct request *request);
bool uploads_part_receive(struct request *request, const char *piece, size_t length);
bool uploads_part_finish(struct request *request);
void uploads_part_end(struct request *request);

/* download.c */
bool download_start(struct request *request);
/* Not a route: answers with all of an array that has no name. */
bool download_array(struct request *request, struct array *array, enum format format);

/* preview.c */
bool preview_get(struct request *request);

/* profile.c */
bool profile_get(struct request *request);
bool profile_get_trace(struct request *request);

/* workspaces.c */
bool workspaces_list(struct request *request);
bool workspaces_get(struct request *request);
bool workspaces_put(struct request *request);
bool workspaces_delete(struct request *request);

/* daemon.c */
bool daemon_status(struct request *request);
bool daemon_history(struct request *request);
bool daemon_metrics(struct request *request);
bool daemon_health(struct request *request);
bool daemon_readiness(struct request *request);
bool daemon_device(struct request *request);
bool daemon_ops(struct request *request);
bool daemon_openapi(struct request *request);

/* dashboard.c */
bool dashboard_page(struct request *request);
bool dashboard_list_examples(struct request *request);
bool dashboard_example(struct request *request);
bool dashboard_file(struct request *request);
