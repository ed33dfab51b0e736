/* Statistics that are composed from sorts, products and the reductions. */

#include "gpu/ops/definition.h"

/* clang-format off */
#define METHOD \
    {"method", PARAMETER_CHOICE, KEYWORD, "What to give between two elements; linear by default.", \
     methods}
#define VARIABLES(name) \
    OPERAND(name, "A row for each variable, and a column for each observation."), \
    {"y", PARAMETER_OPERAND, OPTIONAL, "More variables."}, \
    {"rowvar", PARAMETER_BOOLEAN, OPTIONAL, "False if the variables are columns.", \
     .fallback = "True"}

static const char *const methods[] = {"linear", "lower", "higher", "nearest", "midpoint", NULL};
static const struct parameter reduced[] = {ARRAY("a"), REDUCED_AXES(OPTIONAL), KEEP_AXES, {0}};
static const struct parameter ranked[] = {
    ARRAY("a"),
    OPERAND("q", "From 0 to 1, or to 100 for a percentile. Its axes come first in the result."),
    REDUCED_AXES(OPTIONAL), METHOD, KEEP_AXES, {0}};
static const struct parameter running[] = {
    ARRAY("x"), {"axis", PARAMETER_AXIS, KEYWORD, "The axis; a vector needs none."},
    {"include_initial", PARAMETER_BOOLEAN, KEYWORD, "Start with the result for no elements."}, {0}};

#define MEDIAN(name, summary, quantile) \
    {name, summary, reduced, JSON({"a":[[1,5,3],[4,2,9]],"axis":1}), DEFINITION( \
        "return " quantile "(a, 0.5, axis, method='midpoint', keepdims=keepdims)")}
#define QUANTILE(name, summary, fraction, skips_nan) \
    {name, summary, ranked, JSON({"a":[1,5,3,4],"q":[0.25,1]}), DEFINITION( \
        "rows = _rows(a, axis, keepdims=keepdims)", \
        "return _quantile(rows, " fraction ", " skips_nan ", method=method)")}
#define RUNNING(name, summary, function, initial) \
    {name, summary, running, JSON({"x":[1,2,3],"include_initial":true}), DEFINITION( \
        "if axis is None: if x.ndim > 1: raise shape_mismatch: " name " needs an axis", \
        "y = " function "(x, axis)", \
        "if ~include_initial: return y", \
        "if axis is None: axis = 0", \
        "axis = _axis(y, axis)", \
        "first = full(y.shape[:axis] + (1,) + y.shape[axis+1:], " initial ", y.dtype)", \
        "return concatenate([first, y], axis)")}

const struct op summary_ops[] = {
    MEDIAN("median", "The middle element, or the mean of the middle two.", "quantile"),
    MEDIAN("nanmedian", "The median, leaving NaN out.", "nanquantile"),
    {"ptp", "The greatest element less the least.", reduced, JSON({"a":[1,5,3]}), DEFINITION(
        "return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)")},
    QUANTILE("quantile", "The value that a fraction of the elements lie below.", "q", "False"),
    QUANTILE("nanquantile", "The quantile, leaving NaN out.", "q", "True"),
    QUANTILE("percentile", "The value that a percentage of the elements lie below.", "q / 100",
             "False"),
    QUANTILE("nanpercentile", "The percentile, leaving NaN out.", "q / 100", "True"),
    {"average", "The weighted mean.",
     PARAMETERS(ARRAY("a"), REDUCED_AXES(OPTIONAL),
                {"weights", PARAMETER_OPERAND, OPTIONAL,
                 "In the shape of a, or a vector along one axis."},
                KEEP_AXES),
     JSON({"a":[1,2,6],"weights":[3,1,1]}), DEFINITION(
        "if weights is None: return mean(a, axis, keepdims=keepdims)",
        "w = weights",
        "if axis.size == 1: if w.ndim == 1: "
            "w = reshape(w, w.shape + (1,) * (a.ndim - 1 - _axis(a, axis[0])))",
        "if (axis.size != 1) | (weights.ndim != 1): if w.shape != a.shape: raise shape_mismatch: "
            "the weights must have the shape of a, or be a vector along one axis",
        "w = astype(w, (w * zeros((), _inexact(a).real.dtype)).dtype)",
        "w = broadcast_to(w, a.shape)",
        "total = sum(w, axis, keepdims=keepdims)",
        "if total == 0: raise invalid_data: the weights sum to 0",
        "return sum(_inexact(a) * w, axis, keepdims=keepdims) / total")},
    {"cumprod", "The running product. Floats multiply in float64, integers in 64 bits.",
     PARAMETERS(ARRAY("a"), {"axis", PARAMETER_AXIS, OPTIONAL,
                             "The axis; by default, the array is flattened."}),
     JSON({"a":[1,2,3,4]}), DEFINITION(
        "if axis is None: return cumprod(ravel(a), 0)",
        "terms = moveaxis(a, axis, 0)",
        "like = sum(zeros((), a.dtype))",
        "if a is inexact: return moveaxis(astype(_wide_products(_double(terms)), a.dtype), 0, axis)",
        "return moveaxis(_products(astype(terms, like.dtype)), 0, axis)")},
    RUNNING("cumulative_sum", "cumsum, by the Array API's name.", "cumsum", "0"),
    RUNNING("cumulative_prod", "cumprod, by the Array API's name.", "cumprod", "1"),
    {"cov", "The covariance of each two variables, in float64.",
     PARAMETERS(VARIABLES("m"), {"bias", PARAMETER_BOOLEAN, OPTIONAL, "Divide by n, not by n - 1."},
                {"ddof", PARAMETER_AXIS, OPTIONAL, "Divide by n - ddof, whatever bias says."}),
     JSON({"m":[[1,2,4],[3,1,0]]}), DEFINITION(
        "x = _variables(m, rowvar)",
        "if y is not None: x = concatenate([x, _variables(y, rowvar)])",
        "if ddof is None: ddof = 1 - bias",
        "freedom = x.shape[1] - ddof",
        "if freedom < 0: freedom = 0",
        "offsets = _store(x - mean(x, 1, keepdims=True))",
        "return squeeze(offsets @ conj(offsets).T / freedom)")},
    {"corrcoef", "Pearson's correlation of each two variables, in float64.",
     PARAMETERS(VARIABLES("x")), JSON({"x":[[1,2,4],[3,1,0]]}), DEFINITION(
        "c = cov(x, y, rowvar)",
        "if c.ndim == 0: return c / c",
        "deviations = sqrt(diagonal(c).real)",
        "c = c / deviations[:,None] / deviations",
        "if c is complex: return complex(clip(c.real, -1, 1), clip(c.imag, -1, 1))",
        "return clip(c, -1, 1)")},

    /* Of sorted rows, in which NaN comes last. */
    {"_quantile", NULL,
     PARAMETERS(ARRAY("rows"), ARRAY("q"), {"skips_nan", PARAMETER_BOOLEAN}, METHOD), NULL,
     DEFINITION(
        "if ~((q >= 0) & (q <= 1)): raise invalid_data: "
            "q must be from 0 to 1, or to 100 for a percentile",
        "if rows is complex: raise dtype_mismatch: complex numbers have no quantiles",
        "like = _inexact(zeros((), rows.dtype)) * q",
        "if rows.shape[-1] == 0: return full(q.shape + rows.shape[:-1], nan, like.dtype)",
        "low, high, at = _around(rows, float64(q), skips_nan, method=method)",
        "if method is higher: return high",
        "if method is not linear: if method is not midpoint: return low",
        "low = float64(low)",
        "t = at - floor(at)",
        "between = where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t))",
        "if method is midpoint: between = (low + high) / 2",
        "return astype(where(low == high, low, between), like.dtype)")},
    /* Each quantile's position in its sorted row, after the elements on both sides of that. */
    {"_around", NULL,
     PARAMETERS(ARRAY("rows"), ARRAY("q"), {"skips_nan", PARAMETER_BOOLEAN}, METHOD), NULL,
     DEFINITION(
        "n = rows.shape[-1]",
        "selects = ~skips_nan & (q.ndim == 0) & (rows.size == n) & (n >= 2**22)",
        "if rows is not inexact: selects = False",
        "if selects: low, high, at = _around_one(rows, q * (n - 1), method=method)",
        "if selects: return (low, high, at)",
        "rows = sort(rows)",
        "if skips_nan: n = sum(rows == rows, -1, keepdims=True)",
        "at = q",
        "if q.ndim > 0: at = reshape(at, q.shape + (1,) * rows.ndim)",
        "rows = reshape(rows, (1,) * q.ndim + rows.shape)",
        "at = at * (n - 1) + zeros(rows.shape[:-1] + (1,))",
        "if ~skips_nan: at = where(isnan(rows[...,-1:]), n - 1, at)",
        "if method is nearest: at = rint(at)",
        "low = take_along_axis(rows, int64(floor(at)), mode='clip')[...,0]",
        "return (low, take_along_axis(rows, int64(ceil(at)), mode='clip')[...,0], at[...,0])"),
     .further_results = 2},
    /* The same for one position in one long row of floats, with no sort. */
    {"_around_one", NULL, PARAMETERS(ARRAY("row"), ARRAY("at"), METHOD), NULL, DEFINITION(
        "if method is nearest: at = rint(at)",
        "a = _store(astype(row, (row * float32(1)).dtype))",
        "bits, width = _bits(a)",
        "keys = bits ^ ((bits >> (width - 1)) & (2**(width - 1) - 1))", /* in the floats' order */
        "is_low = keys <= _select(keys, floor(at), -1024, width - 11)",
        "low = max(where(is_low, a, -inf), axis=-1)",
        "high = min(where(is_low, inf, a), axis=-1)",
        "count = sum(is_low, -1)",
        "low = where(isnan(high), high, low)",
        "high = where(isnan(low) | (count > ceil(at)), low, high)",
        "return (astype(low, row.dtype), astype(high, row.dtype), at)"), .further_results = 2},
    /* The key of that rank, 11 bits at a time. Shifted, it is known to be from `base` to 2047 more. */
    {"_select", NULL,
     PARAMETERS(ARRAY("keys"), ARRAY("rank"), ARRAY("base"), {"shift", PARAMETER_COUNT}), NULL,
     DEFINITION(
        "totals = cumsum(histogram(float32((keys >> shift) - base + 1), 2048, (0.5, 2048.5))[0])",
        "found = base + astype(sum(totals <= rank), keys.dtype)",
        "if shift == 0: return _store(found)",
        "rank = _store(rank - max(where(totals <= rank, totals, 0)))",
        "step = 11",
        "if shift < step: step = shift",
        "return _select(keys, rank, _store(found << step), shift - step)")},
    /* Along the first axis, from those of neighbouring pairs. The work halves at each level. */
    {"_products", NULL, PARAMETERS(ARRAY("a")), NULL, DEFINITION(
        "if a.shape[0] < 2: return a",
        "a = _store(a)",
        "i = arange(a.shape[0])",
        "earlier = take(_products(a[:-1:2] * a[1::2]), (i - 1) >> 1, 0, mode='clip')",
        "i = moveaxis(broadcast_to(i, (1,) * (a.ndim - 1) + i.shape), -1, 0)",
        "return where(i & 1, earlier, where(i == 0, a, earlier * a))")},
    /* Each factor is scaled by a power of 2, so that no stretch of them is far from 1. */
    {"_wide_products", NULL, PARAMETERS(ARRAY("a")), NULL, DEFINITION(
        "size = log2(minimum(abs(a), 1.79e308))",
        "level = rint(cumsum(where(isfinite(size), size, 0), 0))",
        "before = concatenate((zeros(level[:1].shape), level[:-1]))",
        "return _doubled(_products(_doubled(a, before - level)), clip(level, -2000, 2000))")},
    {"_doubled", NULL, PARAMETERS(ARRAY("a"), ARRAY("times")), NULL, DEFINITION(
        "return a * exp2(floor(times / 2)) * exp2(ceil(times / 2))")},
    {"_variables", NULL, PARAMETERS(ARRAY("a"), {"rowvar", PARAMETER_BOOLEAN}), NULL, DEFINITION(
        "if (a.ndim == 0) | (a.ndim > 2): raise shape_mismatch: "
            "the variables must be a vector or a matrix",
        "if a.ndim == 1: return _double(a)[None]",
        "if rowvar: return _double(a)",
        "return _double(a).T")},
    {0},
};
/* clang-format on */
