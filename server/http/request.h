/* One request, from its headers until its reply has been sent. It belongs to its connection's
 * thread. */
#pragma once

#include <microhttpd.h>

#include "server/http/front.h"
#include "server/jobs/event_log.h"
#include "server/server.h"

struct request;

/* Who may call a route. Each takes in admins and users, apart from the first. */
enum audience {
    AUDIENCE_ADMINS,   /* the default, so that a route is closed until someone opens it */
    AUDIENCE_USERS,    /* it changes a workspace, or shows its data or source */
    AUDIENCE_CALLERS,  /* it lists or calls functions, which is all that the role caller may do */
    AUDIENCE_MONITORS, /* it only describes */
    AUDIENCE_STATUS,   /* also strangers: under --public-status, or with no --tokens */
    AUDIENCE_ANYONE,
    AUDIENCE_COUNT
};

/* A function that returns false has set the request's error, which then becomes the reply. */
struct route {
    const char *method;
    const char *pattern; /* a * stands for one segment: the subject, or before that its owner */
    bool (*finish)(struct request *request);
    const char *parameters[16]; /* of the query; ends with NULL */
    bool spans_workspaces;      /* takes X-Workspace: * */
    bool takes_forms;           /* a PUT that is also the POST of a multipart form */
    enum audience audience;
    /* For a route with a body. */
    bool (*begin)(struct request *request);
    bool (*receive)(struct request *request, const char *piece, size_t length);
    void (*end)(struct request *request); /* a route that has one streams, and is a waiter */
};

struct request {
    struct server *server;
    struct front *front;
    struct MHD_Connection *connection;
    struct connection *client; /* our own record of it */
    bool may_be_probed;
    char id[REQUEST_ID_SIZE];
    double started_ms;
    struct error error;
    json_t *diagnostics; /* that go with a compile error */

    const char *admitted_origin; /* of a page that --cors-origin names */
    struct caller caller;
    const struct route *route;
    bool is_head;
    bool must_be_answered; /* it may have changed something, so no reply is too large */
    char allowed_methods[48];
    char content_range[72];            /* empty unless a range was asked for */
    char subject[NAME_MAX_LENGTH + 2]; /* one that is too long stays too long */
    char subject_owner[NAME_MAX_LENGTH + 2];
    const char *workspace_name; /* NULL for all */
    struct workspace *workspace;
    unsigned generation;     /* the workspace's, when it was opened */
    struct workspace *payer; /* of what it has taken; a route may turn to another workspace */
    int64_t taken[FAIR_SHARE_COUNT];
    int64_t reply_bytes;          /* of those for bodies */
    double temporaries_expire_at; /* for its job */

    struct buffer body;
    int64_t parsing_bytes;
    struct plan *plan; /* a job that the route has decoded, for jobs_submit to take */
    void *state;       /* the route's own */
};

/* Keeps an X-Request-Id that is fit for a header and a log line, or else makes one up. */
void request_choose_id(struct request *request);

void request_destroy(struct request *request);

/* NULL if it is absent. */
const char *request_header(const struct request *request, const char *name);
const char *request_parameter(const struct request *request, const char *name);
/* -1 if the body is chunked or absent. */
int64_t request_body_bytes(const struct request *request);

/* These leave `value` as it is if the parameter is absent. */
bool request_number(struct request *request, const char *name, double low, double high,
                    double *value);
bool request_integer(struct request *request, const char *name, int64_t low, int64_t high,
                     int64_t *value);

/* The request keeps the reference. */
struct workspace *request_workspace(struct request *request);
/* Checks that the subject can name an array, and opens the workspace. */
bool request_names_array(struct request *request);

/* As workspace_begin_change and workspace_end_change. The workspace must be open. */
bool request_begin_change(struct request *request);
void request_end_change(struct request *request);

/*
 * Until the request ends, on the account of its workspace, or the caller's own if the request is
 * for all. If the share is short, no error is set.
 */
bool request_take(struct request *request, enum fair_share_kind kind, int64_t amount);
/* After that has failed: takes it all the same. */
void request_overdraw(struct request *request, enum fair_share_kind kind, int64_t amount);
void request_give_back(struct request *request, enum fair_share_kind kind);

/* Takes one of the places for requests that block or stream, until the request ends. */
bool request_become_waiter(struct request *request);

/* job_create in the workspace, which must be open, with the request's id for the log. */
struct job *request_create_job(struct request *request, struct plan *plan);
/* submit_job, as a change to the workspace. */
struct job *request_submit_job(struct request *request, struct job *job);

bool request_has_hung_up(const struct request *request);

/* For slow work on its behalf: given up when the client hangs up, or the daemon stops. */
struct permission request_permission(struct request *request);

/* Something to wait for: it returns false if it has not happened by the deadline. */
typedef bool request_awaited(struct request *request, void *subject, double deadline_ms);

/* False at the deadline, or soon after the client has hung up. */
bool request_wait(struct request *request, request_awaited *awaited, void *subject,
                  double deadline_ms);
bool request_wait_for_job(struct request *request, struct job *job, double deadline_ms);
/* Until the job has ended, well or not. If the client hangs up, it cancels the job and fails. */
bool request_wait_or_cancel(struct request *request, struct job *job);
