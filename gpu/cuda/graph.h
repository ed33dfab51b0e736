/* The CUDA backend's recordings, which are CUDA graphs. See backend.h. */
#pragma once

#include "gpu/device/backend.h"

bool cuda_record_begin(struct backend *backend, struct stream *stream);
struct recording *cuda_record_end(struct backend *backend, struct stream *stream,
                                  struct recording *like);
bool cuda_replay(struct backend *backend, struct recording *recording, struct stream *stream,
                 struct error *error);
struct recording *cuda_record_loop(struct backend *backend, struct stream *stream,
                                   const struct self_testing_loop *loop);
bool cuda_replay_loop(struct backend *backend, struct recording *recording, struct stream *stream,
                      struct loop_tally *tally, struct error *error);
void cuda_recording_destroy(struct backend *backend, struct recording *recording);
