/*
 * Adding at indices. Atomic additions would round differently on each run, so the terms are sorted
 * by index, and each index's run of them is summed pairwise.
 */

#include "gpu/expr/order.h"
#include "gpu/ops/definition.h"

_Static_assert(HISTOGRAM_MAX_BINS >= 1048576, "bincount's definition has this number");

/* clang-format off */
#define WEIGHTS(presence) \
    {"weights", PARAMETER_OPERAND, presence, "What each element adds, in place of 1."}
#define BINS {"bins", PARAMETER_COUNT, REQUIRED}

const struct op scatter_ops[] = {
    {"bincount", "How many times each integer from 0 occurs, or the sum of its weights.",
     PARAMETERS(OPERAND("x", "A vector of integers, none negative."), WEIGHTS(OPTIONAL),
                {"minlength", PARAMETER_COUNT, OPTIONAL, "The least length of the result.",
                 .fallback = "0"},
                MOST_RESULTS),
     JSON({"x":[0,2,2],"weights":[1,0.5,2],"size":3}), DEFINITION(
        "if x.ndim != 1: raise shape_mismatch: bincount takes a vector",
        "if x.size > 0: if x is inexact: raise dtype_mismatch: bincount takes integers",
        "x = int64(x)",
        "if x < 0: raise invalid_data: bincount takes no negative numbers",
        "n = 0",
        "if size is not None: n = size",
        "if x.size > 0: n = _count(minimum(max(x), 2**62) + 1, size)",
        "if n < minlength: n = minlength",
        "if weights is not None: if weights.shape != x.shape: raise shape_mismatch: "
            "there must be a weight for each element",
        "if weights is not None: return _bin_sums(x, float64(weights)[:,None], n)[:,0]",
        "if (n > 0) & (n <= 2**20): return histogram(x, n, (0, n))[0]",
        "return diff(searchsorted(sort(x), arange(n + 1)))")},
    {"add_at", "What numpy.add.at leaves in the array. An index that repeats adds each time.",
     PARAMETERS(ARRAY("a"), OPERAND("indices", "Integers, along the first axis."),
                OPERAND("b", "What to add. It broadcasts to the shape of a[indices].")),
     JSON({"a":[10,20,30],"indices":[0,2,0],"b":1}), DEFINITION(
        "if a.ndim == 0: raise shape_mismatch: a has no axis to index",
        "if a is not inexact: if b is inexact: raise dtype_mismatch: cannot add floats to integers",
        "n = a.shape[0]",
        "indices = take(arange(n), indices)", /* checks them, and wraps negative ones */
        "terms = broadcast_to(b, indices.shape + a.shape[1:])",
        "if a.size == 0: return a",
        "if a is inexact: terms = _double(terms)",
        "if a is not inexact: terms = int64(terms)",
        "sums = _bin_sums(ravel(indices), reshape(terms, (indices.size, a.size // n)), n)",
        "if a is not inexact: sums = astype(sums, a.dtype)",
        "return astype(a + reshape(sums, a.shape), a.dtype)")},
    {"histogram2d", "How many points fall in each bin of a grid; then the edges along x and y.",
     PARAMETERS(OPERAND("x", "The points' first coordinates."), OPERAND("y", "Their second."),
                {"bins", PARAMETER_INTEGERS, OPTIONAL,
                 "How many even bins, 10 by default; or a count for each axis.", .fallback = "10"},
                {"range", PARAMETER_OPERAND, OPTIONAL,
                 "[[low, high], [low, high]]; by default, the least and greatest of each."},
                WEIGHTS(KEYWORD)),
     JSON({"x":[0,1,3],"y":[0,4,4],"bins":2}), DEFINITION(
        "if (x.ndim != 1) | (x.shape != y.shape): raise shape_mismatch: "
            "x and y must be vectors of one length",
        "if (bins.size < 1) | (bins.size > 2): raise invalid_request: bins must be 1 or 2 counts",
        "if range is None: x_span = x",
        "if range is None: y_span = y",
        "if range is not None: if range.shape != (2, 2): raise shape_mismatch: "
            "range must have a low and a high for each axis",
        "if range is not None: if range[:,0] > range[:,1]: raise invalid_data: "
            "each range must have its low first",
        "if range is not None: x_span = range[0]",
        "if range is not None: y_span = range[1]",
        "x_edges = _store(histogram(float64(x_span), bins[0])[1])",
        "y_edges = _store(histogram(float64(y_span), bins[-1])[1])",
        "i = _bin_of(x, x_edges)",
        "j = _bin_of(y, y_edges)",
        "keys = where((j >= 0) & (j < bins[-1]), i * bins[-1] + j, -1)",
        "if weights is None: weights = ones(x.shape)",
        "if weights.shape != x.shape: raise shape_mismatch: there must be a weight for each point",
        "sums = _bin_sums(keys, float64(weights)[:,None], bins[0] * bins[-1])",
        "return (reshape(sums, (bins[0], bins[-1])), x_edges, y_edges)"), .further_results = 2},

    /*
     * The sum of the rows of terms that have each key. Keys outside the bins are left out. Where
     * narrow keys allow, each block of 2**level rows has bins of its own, and is read from the cache.
     */
    {"_bin_sums", NULL,
     PARAMETERS(ARRAY("keys"), ARRAY("terms"), BINS, {"level", PARAMETER_COUNT, .fallback = "20"}),
     NULL, DEFINITION(
        "if keys.size == 0: return zeros((bins, terms.shape[1]), terms.dtype)",
        "blocks = ((keys.size - 1) >> level) + 1",
        "n = blocks * bins",
        "if (blocks > 1) & (n >= 2**16): return _bin_sums(keys, terms, bins, level + 2)",
        "keys = where((keys >= 0) & (keys < bins), keys + (arange(keys.size) >> level) * bins, n)",
        "if n < 2**32: keys = uint32(keys)", /* narrow keys sort sooner */
        "if n < 2**16: keys = uint16(keys)",
        "keys = _store(keys)",
        "order = argsort(keys)",
        "bounds = searchsorted(take(keys, order, mode='clip'), arange(n + 1))",
        "sums = _run_sums(take(terms, order, 0, mode='clip'), bounds, 0)",
        "return sum(reshape(sums, (blocks, bins, terms.shape[1])), 0)")},
    /*
     * The sums between each two bounds, from a segment tree. Each row of terms is the sum of
     * 2**level of the first level's. Differences of a running sum would lose a small run that came
     * after a large one.
     */
    {"_run_sums", NULL, PARAMETERS(ARRAY("terms"), ARRAY("bounds"), {"level", PARAMETER_COUNT}),
     NULL,
     DEFINITION(
        "terms = _store(terms)",
        "low = (bounds[:-1] + (2**level - 1)) >> level",
        "high = bounds[1:] >> level",
        "first = where(((low < high) & low)[:,None], take(terms, low, 0, mode='clip'), 0)",
        "last = where(((low < high) & high)[:,None], take(terms, high - 1, 0, mode='clip'), 0)",
        "if terms.shape[0] == 1: return _store(first + last)",
        "return _store(first + last + _run_sums(terms[:-1:2] + terms[1::2], bounds, level + 1))")},
    /* Each element's bin, or else -1 or the number of bins. The last includes its upper edge. */
    {"_bin_of", NULL, PARAMETERS(ARRAY("a"), ARRAY("edges")), NULL, DEFINITION(
        "edges = _store(edges)",
        "return searchsorted(edges, a, 'right') - 1 - (a == edges[-1])")},
    {"_weigh", NULL, PARAMETERS(ARRAY("a"), ARRAY("edges"), ARRAY("weights")), NULL, DEFINITION(
        "if weights.shape != a.shape: raise shape_mismatch: "
            "there must be a weight for each element",
        "terms = ravel(weights)[:,None]",
        "if weights is inexact: terms = _double(terms)",
        "if weights is not inexact: terms = int64(terms)",
        "sums = _bin_sums(ravel(_bin_of(a, edges)), terms, edges.size - 1)",
        "return astype(sums[:,0], weights.dtype)")},
    {0},
};
/* clang-format on */
