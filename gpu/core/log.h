#pragma once

/* Writes one line to standard error. Control characters become '?', so no text can forge one. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
