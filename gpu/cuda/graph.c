#include "gpu/cuda/graph.h"

#include "gpu/cuda/context.h"
#include "gpu/cuda/memory.h"
#include "gpu/cuda/verdict.h"

/* CUDA 13 gave several functions this parameter. */
#if CUDART_VERSION >= 13000
#define AND_EDGE_DATA , NULL
#else
#define AND_EDGE_DATA
#endif

static bool went_well(cudaError_t status)
{
    if (status != cudaSuccess)
        cudaGetLastError(); /* or the next library call would take it for its own */
    return status == cudaSuccess;
}

bool cuda_record_begin(struct backend *backend, struct stream *stream)
{
    cuda_enter(backend);
    /* In the stricter modes, an upload's allocation in another thread would fail meanwhile. */
    return went_well(cudaStreamBeginCapture((cudaStream_t)stream, cudaStreamCaptureModeRelaxed));
}

/* Takes the graph, if there is one. */
static struct recording *instantiate(cudaGraph_t graph, bool is_whole)
{
    cudaGraphExec_t ready = NULL;
    bool ok = is_whole && went_well(cudaGraphInstantiate(&ready, graph, 0));
    if (graph)
        cudaGraphDestroy(graph);
    return ok ? (struct recording *)ready : NULL;
}

struct recording *cuda_record_end(struct backend *backend, struct stream *stream,
                                  struct recording *like)
{
    cuda_enter(backend);
    cudaGraph_t graph = NULL;
    bool ok = went_well(cudaStreamEndCapture((cudaStream_t)stream, &graph));
    if (ok && like &&
        went_well(cudaGraphExecUpdate((cudaGraphExec_t)like, graph,
                                      &(cudaGraphExecUpdateResultInfo){0}))) {
        cudaGraphDestroy(graph);
        return like;
    }
    if (like)
        cuda_recording_destroy(backend, like);
    return instantiate(graph, ok);
}

/* Gives the node's body, or NULL. */
static cudaGraph_t add_conditional(cudaGraph_t graph, cudaGraphNode_t after,
                                   enum cudaGraphConditionalNodeType type,
                                   cudaGraphConditionalHandle handle)
{
    struct cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = (struct cudaConditionalNodeParams){handle, type, 1};
    cudaGraphNode_t node = NULL;
    return went_well(
               cudaGraphAddNode(&node, graph, &after AND_EDGE_DATA, after != NULL, &parameters))
               ? parameters.conditional.phGraph_out[0]
               : NULL;
}

/* Gives the round's last node, or NULL. */
static cudaGraphNode_t capture_round(cudaStream_t stream, cudaGraph_t body,
                                     const struct self_testing_loop *loop, int round,
                                     struct verdict verdict)
{
    if (!body || !went_well(cudaStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0,
                                                          cudaStreamCaptureModeRelaxed)))
        return NULL;
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaGraphNode_t *ends = NULL;
    size_t count = 0;
    verdict.condition = loop->enqueue_round(loop->context, round);
    bool ok = verdict.condition && went_well(verdict_enqueue(&verdict, stream)) &&
              went_well(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &ends AND_EDGE_DATA,
                                                 &count));
    cudaGraphNode_t last = ok && count == 1 ? ends[0] : NULL;
    return went_well(cudaStreamEndCapture(stream, &body)) ? last : NULL;
}

/* while (goes on) { round 0; if (goes on) round 1; } */
struct recording *cuda_record_loop(struct backend *backend, struct stream *stream,
                                   const struct self_testing_loop *loop)
{
    struct loop_tally *tally = cuda_enter(backend)->tally;
    struct verdict verdict = {&tally->rounds_left, &tally->has_converged, 1 + loop->alternates};
    cudaGraphConditionalHandle *handles = verdict.handles;
    cudaGraph_t graph = NULL;
    bool ok = went_well(cudaGraphCreate(&graph, 0)) &&
              went_well(cudaGraphConditionalHandleCreate(&handles[0], graph, true,
                                                         cudaGraphCondAssignDefault));
    cudaGraph_t body = ok ? add_conditional(graph, NULL, cudaGraphCondTypeWhile, handles[0]) : NULL;
    ok = body && (!loop->alternates ||
                  went_well(cudaGraphConditionalHandleCreate(&handles[1], body, false, 0)));
    cudaGraphNode_t last = ok ? capture_round((cudaStream_t)stream, body, loop, 0, verdict) : NULL;
    if (last && loop->alternates) {
        body = add_conditional(body, last, cudaGraphCondTypeIf, handles[1]);
        verdict.handle_count = 1;
        last = capture_round((cudaStream_t)stream, body, loop, 1, verdict);
    }
    return instantiate(graph, last);
}

bool cuda_replay(struct backend *backend, struct recording *recording, struct stream *stream,
                 struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    return cuda_check(cuda, cudaGraphLaunch((cudaGraphExec_t)recording, (cudaStream_t)stream),
                      "replay a loop", error);
}

bool cuda_replay_loop(struct backend *backend, struct recording *recording, struct stream *stream,
                      struct loop_tally *tally, struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    return cuda_copy(backend, stream, cuda->tally, tally, sizeof *tally, error) &&
           cuda_replay(backend, recording, stream, error) &&
           cuda_copy(backend, stream, tally, cuda->tally, sizeof *tally, error);
}

void cuda_recording_destroy(struct backend *backend, struct recording *recording)
{
    cuda_enter(backend);
    cudaGraphExecDestroy((cudaGraphExec_t)recording);
}
