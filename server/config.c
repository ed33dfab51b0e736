#include "server/config.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/array/scalar.h"
#include "gpu/base/size.h"
#include "gpu/base/suggestion.h"
#include "server/access/origins.h"

/* Of a number. A size may have only a least value. */
struct range {
    double least;
    double most;
};

/* Each returns NULL, or what the value should have been, less its range. */
typedef const char *setter(void *field, const char *value, struct range range);

static const char *set_text(void *field, const char *value, struct range range)
{
    *(const char **)field = value;
    return NULL;
}

static const char *set_address(void *field, const char *value, struct range range)
{
    return address_parse(value, field) ? NULL : "HOST:PORT or unix:PATH";
}

static const char *set_device(void *field, const char *value, struct range range)
{
    bool has_prefix = strncasecmp(value, "GPU-", 4) == 0 || strncmp(value, "MIG-", 4) == 0;
    const char *id = value + (has_prefix ? 4 : 0);
    return *id && !id[strspn(id, "0123456789abcdefABCDEF-")] && *id != '-'
               ? set_text(field, value, range)
               : "an index or a UUID";
}

static const char *set_switch(void *field, const char *value, struct range range)
{
    *(bool *)field = strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
    return *(bool *)field || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0
               ? NULL
               : "1, 0, true or false";
}

static const char *set_choice(void *field, const char *value, struct range range)
{
    bool is_on = false;
    const char *expected = set_switch(&is_on, value, range);
    *(enum choice *)field = is_on ? CHOICE_ON : CHOICE_OFF;
    return expected;
}

static const char *set_no_data_dir(void *field, const char *value, struct range range)
{
    bool is_on = false;
    const char *expected = set_switch(&is_on, value, range);
    return is_on ? set_text(field, "", range) : expected;
}

static bool is_within(double number, struct range range)
{
    return number >= range.least && number <= range.most;
}

static const char *set_integer(void *field, const char *value, struct range range)
{
    char *end = NULL;
    long parsed = strtol(value, &end, 10);
    *(int *)field = (int)parsed;
    return *value && !*end && is_within((double)parsed, range) ? NULL : "an integer";
}

static const char *set_mode(void *field, const char *value, struct range range)
{
    char *end = NULL;
    unsigned long mode = strtoul(value, &end, 8);
    *(unsigned *)field = (unsigned)mode;
    return *value && !*end && mode <= 0777 ? NULL : "octal permissions such as 660";
}

static const char *set_origins(void *field, const char *value, struct range range)
{
    return origins_are_valid(value)
               ? set_text(field, value, range)
               : "origins such as https://HOST:PORT, with no path, and commas between them";
}

static const char *set_log_level(void *field, const char *value, struct range range)
{
    bool is_info = strcmp(value, "info") == 0;
    *(enum log_level *)field = is_info ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING;
    return is_info || strcmp(value, "warning") == 0 ? NULL : "info or warning";
}

static const char *set_number(void *field, const char *value, struct range range)
{
    struct scalar number;
    *(double *)field = scalar_parse(value, &number) ? scalar_to_double(number) : NAN;
    return is_within(*(double *)field, range) ? NULL : "a number";
}

static const char *set_size(void *field, const char *value, struct range range)
{
    return size_parse(value, field) && (double)*(int64_t *)field >= range.least
               ? NULL
               : "a size such as 512M or 40G";
}

static const char *set_quota(void *field, const char *value, struct range range)
{
    *(int64_t *)field = QUOTA_NONE;
    return strcmp(value, "unlimited") == 0 ? NULL : set_size(field, value, range);
}

static const char *set_backend(void *field, const char *value, struct range range)
{
    static const char *const names[] = {
        [BACKEND_AUTO] = "auto", [BACKEND_CUDA] = "cuda", [BACKEND_CPU] = "cpu"};
    static_assert(COUNT_OF(names) == BACKEND_CHOICE_COUNT, "each backend needs a name");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(value, names[i]) == 0) {
            *(enum backend_choice *)field = (enum backend_choice)i;
            return NULL;
        }
    }
    return "auto, cuda or cpu";
}

#define FIELD(name) offsetof(struct config, name)

#define RANGE(least, most) .range = {least, most}
#define MOST_MS 1e12
#define MOST_S 1e10
/* Each size of small array takes a granule of its own, and the largest body must fit in half. */
#define MEMORY_RANGE RANGE(32 * MIB, 0)

static const struct flag {
    const char *name;
    const char *placeholder; /* NULL for a switch */
    setter *set;
    size_t offset;
    const char *help;    /* NULL for one that only tests use */
    const char *initial; /* the default, as a user would type it */
    struct range range;
    const char *implied; /* in words, a default that cannot be typed */
} flags[] = {
    {"listen", "ADDRESS", set_address, FIELD(listen),
     "HOST:PORT, [IPV6]:PORT or unix:PATH; port 0 picks a free one", "127.0.0.1:8642"},
    {"backend", "NAME", set_backend, FIELD(device.backend),
     "cuda, cpu, or auto for cuda if there is a GPU", "auto"},
    {"device", "GPU", set_device, FIELD(device.device),
     "the GPU's index, its UUID or a prefix of that, or a MIG slice's UUID", .implied = "0"},
    {"memory-limit", "SIZE", set_size, FIELD(device.memory_limit_bytes), "for arrays", MEMORY_RANGE,
     .implied = "all of the GPU, or 3/4 of the host"},
    {"workspace-quota", "SIZE", set_quota, FIELD(workspaces.quota_bytes),
     "the most of that for a workspace with no quota of its own", "unlimited"},
    {"queue-limit", "N", set_integer, FIELD(queue_limit), "the most unfinished jobs", "4096",
     RANGE(1, 1e6)},
    {"queue-memory-limit", "SIZE", set_size, FIELD(queue_memory_bytes),
     "for their inline data, large results and long expressions", "512M"},
    {"upload-idle-ms", "MS", set_number, FIELD(upload_idle_ms),
     "how long an upload in parts may go without a byte", "600000", RANGE(1, MOST_MS)},
    {"drain-seconds", "S", set_number, FIELD(drain_s),
     "how long accepted work may go on after a signal", "5", RANGE(0, MOST_S)},
    {"history-jobs", "N", set_integer, FIELD(history.jobs), "the most finished jobs to remember",
     "100000", RANGE(1, 1e6)},
    {"history-bytes", "SIZE", set_size, FIELD(history.bytes), "the most that they may take",
     "256M"},
    {"history-seconds", "S", set_number, FIELD(history.age_s), "how long to remember one",
     "2592000", RANGE(0, MOST_S)},
    {"threads", "N", set_integer, FIELD(device.cpu_threads), "for the CPU backend", RANGE(1, 1024),
     .implied = "one for each core"},
    {"data-dir", "DIR", set_text, FIELD(data_dir), "for what outlasts a restart",
     .implied = "under ~/.local/state/gpujobd"},
    {"no-data-dir", NULL, set_no_data_dir, FIELD(data_dir), "keep nothing"},
    {"save-delay-ms", "MS", set_number, FIELD(storage.save_delay_ms),
     "how long an array goes unchanged before it is saved", "4000", RANGE(1, MOST_MS)},
    {"save-on-exit", NULL, set_choice, FIELD(save_on_exit),
     "save the rest when told to stop; =0 does not", .implied = "on"},
    {"disk-limit", "SIZE", set_quota, FIELD(storage.limit_bytes),
     "the most that saved arrays may take", "unlimited"},
    {"workspace-disk-quota", "SIZE", set_quota, FIELD(storage.workspace_limit_bytes),
     "the most of that for one workspace", "unlimited"},
    {"disk-reserve", "PERCENT", set_integer, FIELD(storage.reserve_percent),
     "the part of the disk that saving leaves free", "10", RANGE(0, 100)},
    {"catalog-memory-limit", "SIZE", set_size, FIELD(workspaces.catalog_memory_bytes),
     "for names, column names, kernels and functions", "2G", MEMORY_RANGE},
    {"cache-dir", "DIR", set_text, FIELD(device.cache_dir), "for compiled kernels; empty for none",
     .implied = "~/.cache/gpujobd"},
    {"max-launch-ms", "MS", set_number, FIELD(device.runners.max_launch_ms),
     "the longest that a user's kernel may run", "60000", RANGE(1, MOST_MS)},
    {"max-runners", "N", set_integer, FIELD(device.runners.limit),
     "the most processes for users' kernels", "4", RANGE(1, 64)},
    {"runner-idle-ms", "MS", set_number, FIELD(device.runners.idle_ms),
     "the longest that an unused one is kept", "60000", RANGE(1, MOST_MS)},
    {"max-compile-ms", "MS", set_number, FIELD(device.builds.max_compile_ms),
     "the longest that a user's source may compile", "30000", RANGE(1, MOST_MS)},
    {"max-compile-memory", "SIZE", set_size, FIELD(device.builds.max_memory_bytes),
     "the most memory that compiling it may take", "2G"},
    {"compile-cache-limit", "SIZE", set_size, FIELD(device.builds.cache_bytes),
     "for users' compiled source", "128M"},
    {"max-connections", "N", set_integer, FIELD(max_connections),
     "beyond which the longest idle one is closed", "4096", RANGE(8, 16384)},
    {"client-timeout-ms", "MS", set_number, FIELD(client_timeout_ms),
     "for headers, and for each 128 KiB of a body", "120000", RANGE(1, MOST_MS)},
    {"body-memory-limit", "SIZE", set_size, FIELD(body_memory_bytes),
     "for unanswered requests and unread replies", "2G", MEMORY_RANGE},
    {"log-level", "LEVEL", set_log_level, FIELD(log_level),
     "info, or warning to leave out jobs that succeed", "info"},
    {"tokens", "FILE", set_text, FIELD(access.tokens_path),
     "serve only these; `gpujobd token` adds one, SIGHUP reloads"},
    {"public-status", NULL, set_switch, FIELD(access.public_status),
     "show the daemon's totals to those with no token"},
    {"tls-cert", "FILE", set_text, FIELD(access.certificate_path),
     "serve HTTPS with this certificate and its chain, in PEM"},
    {"tls-key", "FILE", set_text, FIELD(access.key_path), "the certificate's key, in PEM"},
    {"cors-origin", "ORIGIN,...", set_origins, FIELD(access.origins),
     "web pages that may use the daemon", .implied = "none"},
    {"socket-mode", "MODE", set_mode, FIELD(access.socket_mode),
     "the permissions of a Unix socket, in octal", "600"},
    {"no-auth", NULL, set_switch, FIELD(access.no_auth),
     "serve anyone who can reach the address, and not only its owner"},
    {"debug-memory", NULL, set_switch, FIELD(device.debug_memory),
     "allocate exact sizes and fill them with garbage, for memory checkers; slow"},
    {"test-kernels", NULL, set_switch, FIELD(device.runs_test_kernels)},
    {"help", NULL, set_switch, FIELD(wants_help), "print this"},
    {"version", NULL, set_switch, FIELD(wants_version), "print the version"},
};

struct range_text {
    char text[64];
};

/* Empty, or a clause with its comma. */
static struct range_text range_text(struct range range)
{
    struct range_text result = {""};
    if (range.most > 0)
        snprintf(result.text, sizeof result.text, ", from %.7g to %.7g", range.least, range.most);
    else if (range.least > 0)
        snprintf(result.text, sizeof result.text, ", at least %gM", range.least / MIB);
    return result;
}

static bool apply(struct config *config, const struct flag *flag, const char *source,
                  const char *value, struct error *error)
{
    const char *expected = flag->set((char *)config + flag->offset, value, flag->range);
    return !expected || fail(error, ERROR_INVALID_REQUEST, "%s must be %s%s, not \"%s\"", source,
                             expected, range_text(flag->range).text, value);
}

static void load_defaults(struct config *config)
{
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        bool is_valid =
            !flag->initial || apply(config, flag, flag->name, flag->initial, &(struct error){0});
        assert(is_valid);
    }
}

static bool load_environment(struct config *config, struct error *error)
{
    /* Deployments commonly set GPUJOBD_VERSION for their own ends. */
    for (const struct flag *flag = flags; flag->offset != FIELD(wants_help); flag++) {
        char variable[64];
        snprintf(variable, sizeof variable, "GPUJOBD_%s", flag->name);
        for (char *c = variable; *c; c++)
            *c = *c == '-' ? '_' : (char)toupper(*c);
        const char *value = getenv(variable);
        if (value && (*value || flag->set == set_text) &&
            !apply(config, flag, variable, value, error))
            return false;
    }
    return true;
}

static const struct flag *find_flag(const char *word, struct error *error)
{
    struct suggestion suggestion = {.typed = word};
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        char spelling[64];
        snprintf(spelling, sizeof spelling, "--%s", flag->name);
        if (strcmp(word, spelling) == 0 ||
            (strcmp(word, "-h") == 0 && flag->offset == FIELD(wants_help)))
            return flag;
        if (flag->help)
            suggestion_consider(&suggestion, spelling);
    }
    return fail_null(error, ERROR_INVALID_REQUEST, "unknown flag \"%s\"%s", word,
                     suggestion.text[0] ? suggestion.text : "; try --help");
}

static bool load_arguments(struct config *config, char **arguments, struct error *error)
{
    while (*arguments) {
        const char *argument = *arguments++;
        size_t length = strcspn(argument, "=");
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)length, argument);
        const struct flag *flag = find_flag(word, error);
        if (!flag)
            return false;
        const char *value = argument[length] ? argument + length + 1 : NULL;
        if (!value && flag->placeholder && !*arguments)
            return fail(error, ERROR_INVALID_REQUEST, "%s needs a value", word);
        if (!value)
            value = flag->placeholder ? *arguments++ : "1";
        if (!apply(config, flag, word, value, error))
            return false;
    }
    return true;
}

/* Our folder within one of XDG's. Empty if there is no home. */
static struct path own_folder(const char *variable, const char *below_home)
{
    const char *base = getenv(variable);
    const char *home = getenv("HOME");
    if (base && *base)
        return path_format("%s/gpujobd", base);
    return home && *home ? path_format("%s/%s/gpujobd", home, below_home) : (struct path){""};
}

bool config_choose_data_dir(struct config *config, const char *address, struct error *error)
{
    if (config->data_dir)
        return true;
    struct path state = own_folder("XDG_STATE_HOME", ".local/state");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    config->default_data_dir = path_format("%s/%s/%s", state.text, host, address);
    config->data_dir = config->default_data_dir.text;
    return (*state.text && *config->data_dir) ||
           fail(
               error, ERROR_UNAVAILABLE,
               "neither XDG_STATE_HOME nor HOME gives a place for the data folder; choose one with "
               "--data-dir DIR, or keep nothing with --no-data-dir");
}

bool config_load(struct config *config, char **arguments, struct error *error)
{
    *config = (struct config){
        .default_cache_dir = own_folder("XDG_CACHE_HOME", ".cache"),
        .device.builds.max_processes = (int)clamp(sysconf(_SC_NPROCESSORS_ONLN) / 2, 2, 8),
    };
    load_defaults(config);
    config->device.cache_dir = config->default_cache_dir.text;
    if (!load_environment(config, error) || !load_arguments(config, arguments, error))
        return false;
    /* No later daemon would find the folder of a port that was picked at random. */
    if (!config->data_dir && !config->listen.path[0] && strtol(config->listen.port, NULL, 10) == 0)
        config->data_dir = "";
    bool keeps_nothing = config->data_dir && !*config->data_dir;
    return access_options_check(&config->access, error) &&
           (config->save_on_exit != CHOICE_ON || !keeps_nothing ||
            fail(error, ERROR_INVALID_REQUEST, "--save-on-exit needs --data-dir"));
}

void config_print_help(FILE *file)
{
    fputs("Usage: gpujobd [FLAG...]\n"
          "       gpujobd token --help\n"
          "Runs JSON jobs on arrays that stay in GPU memory. Defaults are in brackets.\n\n",
          file);
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!flag->help)
            continue;
        int width =
            fprintf(file, "  --%s %s", flag->name, flag->placeholder ? flag->placeholder : "");
        /* Nobody meets the bounds of a time. */
        fprintf(file, "%*s%s%s", 32 - width, "", flag->help,
                flag->set == set_number ? "" : range_text(flag->range).text);
        if (flag->initial || flag->implied)
            fprintf(file, " (%s)", flag->initial ? flag->initial : flag->implied);
        fputc('\n', file);
    }
    fputs("\nA setting can also come from the environment: --queue-limit is GPUJOBD_QUEUE_LIMIT.\n",
          file);
}
