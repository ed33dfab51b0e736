/* The journal's file: its schema, its version, and what becomes of a damaged one. */
#pragma once

#include <sqlite3.h>

#include "gpu/base/error.h"

/* The connection that writes. It makes the file, or checks it and replaces it if it is damaged. */
sqlite3 *database_open(const char *path, struct error *error);
/* Takes the jobs of the journal at that path, if there is one, and deletes it. */
bool database_absorb(sqlite3 *connection, const char *path, struct error *error);
/* Another connection, which only reads. Close it first. */
sqlite3 *database_open_reader(sqlite3 *writer, struct error *error);

/* Why the connection's last call failed, with the system's reason if there is one. */
struct database_trouble {
    char text[200];
};

struct database_trouble database_trouble(sqlite3 *connection);
