/* The linear algebra that needs a factorisation. As in NumPy, it works in double precision. */

#include "gpu/ops/definition.h"

/* clang-format off */
#define MATRICES(name) OPERAND(name, "A matrix, or a batch.")
#define SQUARE OPERAND("a", "A square matrix, or a batch.")
#define HERMITIAN OPERAND("a", "A symmetric or Hermitian matrix, or a batch.")
#define UPLO \
    {"UPLO", PARAMETER_CHOICE, OPTIONAL, "The triangle to read; the lower by default.", triangles}
#define CUTOFF(name, presence, summary) {name, PARAMETER_OPERAND, presence, summary}
#define WANTS_VECTORS {"k", PARAMETER_COUNT, REQUIRED}
#define SYMMETRIC JSON({"a":[[4,1],[1,3]]})
#define TALL(name) JSON({name:[[1,2],[3,4],[5,7]]})

static const char *const triangles[] = {"L", "U", NULL};
static const struct parameter square[] = {SQUARE, {0}};
static const struct parameter hermitian[] = {HERMITIAN, UPLO, {0}};

const struct op solver_ops[] = {
    {"solve", "The x for which a @ x is b.",
     PARAMETERS(SQUARE, OPERAND("b", "A vector; or a matrix, or a batch that broadcasts with a.")),
     JSON({"a":[[4,1],[1,3]],"b":[1,2]}), DEFINITION(
        "a = _square(a)",
        "is_vector = b.ndim == 1",
        "if is_vector: b = b[:,None]",
        "if b.shape[-2:-1] != a.shape[-1:]: raise shape_mismatch: b needs a row for each of a's",
        "like = zeros((), a.dtype) * zeros((), _inexact(b).dtype)",
        "x, is_singular = _solve(astype(a, like.dtype), b)",
        "if is_singular: blame invalid_data: the matrix is singular",
        "x = astype(x, like.dtype)",
        "check _misfit(_double(a) @ x - b, matrix_norm(a) * matrix_norm(x))",
        "if is_vector: return x[...,0]",
        "return x")},
    {"inv", "The inverse.", square, SYMMETRIC, DEFINITION(
        "a = _square(a)",
        "one = eye(a.shape[-1], dtype=a.dtype)",
        "x = solve(a, one)",
        "check _misfit(_double(a) @ x - one, matrix_norm(a) * matrix_norm(x))",
        "return x")},
    {"det", "The determinant.", square, SYMMETRIC, DEFINITION(
        "a = _square(a)",
        "return astype(prod(_signed_pivots(a), -1), a.dtype)")},
    {"slogdet", "The determinant's sign, and the logarithm of its size.", square, SYMMETRIC,
     DEFINITION(
        "a = _square(a)",
        "d = _signed_pivots(a)",
        "return (astype(prod(sign(d), -1), a.dtype), astype(sum(log(abs(d)), -1), a.real.dtype))"),
     .further_results = 1},
    {"cholesky", "The lower triangle L for which L @ conj(L).mT is a.",
     PARAMETERS(HERMITIAN, {"upper", PARAMETER_BOOLEAN, KEYWORD,
                            "Read the upper triangle, and give conj(L).mT."}),
     SYMMETRIC, DEFINITION(
        "a = _square(a)",
        "if upper: a = a.mT",
        "l, info = _potrf(_tame(a))",
        "if (info != 0) | any(isnan(_pivots(l)), -1) | ~_is_finite(tril(a)): blame invalid_data: "
            "the matrix is not positive definite",
        "l = astype(tril(l), a.dtype)",
        "check _misfit(tril(_double(l) @ conj(l).mT - a), matrix_norm(tril(a)))",
        "if upper: return l.mT",
        "return l")},
    {"qr", "Q, with orthonormal columns, and an upper triangle R, for which Q @ R is a.",
     PARAMETERS(MATRICES("a"),
                {"mode", PARAMETER_CHOICE, OPTIONAL, "Q is square if this is complete.",
                 (const char *const[]){"reduced", "complete", NULL}}),
     TALL("a"), DEFINITION(
        "a = _matrices(a)",
        "m = a.shape[-2]",
        "packed, info, tau = _geqrf(_tame(a))",
        "k = tau.shape[-1]",
        "if mode is complete: k = m",
        "q = packed[...,:k]",
        "if k > a.shape[-1]: q = concatenate([q, zeros(a.shape[:-1] + (k - a.shape[-1],))], -1)",
        "if a.size > 0: q = _orgqr(q, tau.shape[-1], tau)[0]",
        "if a.size == 0: q = q + eye(m, k)",
        "is_finite = _is_finite(a)[...,None,None]",
        "q = where(is_finite, q, nan)",
        "r = triu(where(is_finite, packed[...,:k,:], nan))",
        "check maximum(_misfit(q @ r - a, matrix_norm(a)), _skew(q))",
        "return (astype(q, a.dtype), astype(r, a.dtype))"),
     .further_results = 1},
    {"eigh", "The eigenvalues in rising order, and the eigenvectors as columns.", hermitian,
     SYMMETRIC, DEFINITION(
        "w, v = _eigh(a, 1, UPLO)",
        "if UPLO is U: a = conj(a).mT",
        "check maximum(_misfit(tril(_double(v) * w[...,None,:] @ conj(v).mT - a), "
            "matrix_norm(tril(a))), _skew(v))",
        "return (w, v)"), .further_results = 1},
    {"eigvalsh", "The eigenvalues of eigh.", hermitian, SYMMETRIC,
     DEFINITION("return _eigh(a, 0, UPLO)[0]")},
    {"eig", "The eigenvalues, and the eigenvectors as columns. Both are always complex.", square,
     SYMMETRIC, DEFINITION(
        "a = _square(a)",
        "if a.size == 0: return (a.real.sum(-1) * 1j, a * 1j)",
        "spoilt, info, w, v = _geev(_finite(a), a.shape[-1])",
        "if info != 0: blame invalid_data: the eigenvalues did not converge",
        /* Of real matrices, two columns hold the parts of each pair of conjugates. */
        "pairs = w.imag[...,None,:]",
        "if a is not complex: v = complex(where(pairs < 0, roll(v, 1, -1), v), "
            "where(pairs > 0, roll(v, -1, -1), where(pairs < 0, -v, 0)))",
        "check maximum(_misfit(a @ v - v * w[...,None,:], matrix_norm(a)), "
            "vector_norm(vector_norm(v, axis=-2) - 1, ord=inf))",
        "return (astype(w, (a * 1j).dtype), astype(v, (a * 1j).dtype))"), .further_results = 1},
    {"eigvals", "The eigenvalues of eig.", square, SYMMETRIC, DEFINITION(
        "a = _square(a)",
        "spoilt, info, w = _geev(_finite(a), 0)",
        "if info != 0: blame invalid_data: the eigenvalues did not converge",
        "return astype(w, (a * 1j).dtype)")},
    {"svd", "U, the singular values S in falling order, and Vh, for which U * S @ Vh is a.",
     PARAMETERS(MATRICES("a"), {"full_matrices", PARAMETER_BOOLEAN, OPTIONAL,
                                "False keeps only the vectors that have a singular value.",
                                .fallback = "True"}),
     TALL("a"), DEFINITION(
        "a = _matrices(a)",
        "u, s, vh = _svd(a, full_matrices)",
        "k = s.shape[-1]",
        "check maximum(_misfit(u[...,:k] * s[...,None,:] @ vh[...,:k,:] - a, matrix_norm(a)), "
            "maximum(_skew(u), _skew(vh.mT)))",
        "return (astype(u, a.dtype), astype(s, a.real.dtype), astype(vh, a.dtype))"),
     .further_results = 2},
    {"svdvals", "The singular values, in falling order.", PARAMETERS(MATRICES("x")), TALL("x"),
     DEFINITION(
        "x = _matrices(x)",
        "if x.shape[-2] < x.shape[-1]: x = x.mT",
        "spoilt, info, s = _gesvd(_finite(x), 0)",
        "if info != 0: blame invalid_data: the singular values did not converge",
        "return astype(s, x.real.dtype)")},
    {"matrix_rank", "How many singular values are too large to be rounding errors.",
     PARAMETERS(MATRICES("A"), CUTOFF("tol", OPTIONAL, "Count those above this."),
                CUTOFF("rtol", KEYWORD, "Or those above this share of the greatest.")),
     TALL("A"), DEFINITION(
        "if A.ndim < 2: return int64(any(A))",
        "s = svdvals(A)",
        "if tol is not None: return sum(s > float64(tol)[...,None], -1)",
        "if rtol is None: rtol = _rounding(_inexact(A))",
        "return sum(s > s[...,:1] * float64(rtol)[...,None], -1)")},
    {"cond", "The greatest singular value over the least, or the like in another norm.",
     PARAMETERS(MATRICES("x"), {"p", PARAMETER_ORDER, OPTIONAL, "An ord of matrix_norm; 2 by default.", .fallback = "2"}),
     TALL("x"), DEFINITION(
        "x = _matrices(x)",
        "if x.shape[-2] * x.shape[-1] == 0: raise shape_mismatch: "
            "an empty matrix has no condition number",
        "if p is None: return _cond_by_inverse(x)",
        "if (p != 2) & (p != -2): return _cond_by_inverse(x, p)",
        "s = svdvals(x)",
        "if p < 0: s = s[...,::-1]",
        "return where(any(s, -1), s[...,0] / s[...,-1], inf)")},
    {"pinv", "The pseudo-inverse.",
     PARAMETERS(MATRICES("a"),
                CUTOFF("rcond", OPTIONAL, "Singular values up to this share of the greatest count "
                                          "as 0; 1e-15 by default."),
                CUTOFF("rtol", KEYWORD, "The same, by the Array API's name.")),
     TALL("a"), DEFINITION(
        "a = _matrices(a)",
        "if rtol is not None: rcond = rtol",
        "if rcond is None: rcond = 1e-15",
        "u, s, vh = _svd(a, False)",
        "gains = where(s > s[...,:1] * float64(rcond)[...,None], 1 / s, 0)",
        "return astype(conj(vh).mT * gains[...,None,:] @ conj(u).mT, a.dtype)")},
    {"lstsq", "The least x that brings a @ x nearest to b; each column's sum of squared "
              "residuals; a's rank; and its singular values.",
     PARAMETERS(OPERAND("a", "A matrix."), OPERAND("b", "A vector, or a matrix of them."),
                CUTOFF("rcond", OPTIONAL, "Singular values up to this share of the greatest count "
                                          "as 0. By default, those that are rounding errors do.")),
     JSON({"a":[[0,1],[1,1],[2,1]],"b":[1,3,4]}), DEFINITION(
        "if (a.ndim != 2) | (b.ndim > 2) | (a.shape[:1] != b.shape[:1]): raise shape_mismatch: "
            "a must be a matrix, and b have a row for each of its own",
        "like = zeros((), _inexact(a).dtype) * zeros((), _inexact(b).dtype)",
        "if rcond is None: rcond = _rounding(_double(a))",
        "y = b",
        "if b.ndim == 1: y = b[:,None]",
        "u, s, vh = _svd(a, False)",
        "counts = s > s[:1] * where(rcond < 0, 2.0**-52, float64(rcond))",
        "x = _store(conj(vh).T @ (where(counts, 1 / s, 0)[:,None] * (conj(u).T @ y)))",
        "rank = int32(sum(counts))",
        "residuals = zeros(0)",
        "if a.shape[0] > a.shape[1]: residuals = sum(abs(y - a @ x)**2, 0)",
        "x = astype(reshape(x, a.shape[1:] + b.shape[1:]), like.dtype)",
        "return (x, astype(residuals, like.real.dtype), rank, astype(s, like.real.dtype))"),
     .further_results = 3},

    {"_matrices", NULL, square, NULL, DEFINITION(
        "if a.ndim < 2: raise shape_mismatch: it takes a matrix, or a batch",
        "return _inexact(a)")},
    {"_square", NULL, square, NULL, DEFINITION(
        "if (a.ndim < 2) | (a.shape[-1:] != a.shape[-2:-1]): raise shape_mismatch: "
            "the matrix must be square",
        "return _inexact(a)")},
    /* No library is given NaN or an infinity: cuSOLVER loses them, and iterations may not end. */
    {"_tame", NULL, square, NULL, DEFINITION("return where(isfinite(a), a, 0)")},
    {"_is_finite", NULL, square, NULL, DEFINITION("return all(isfinite(a), (-2, -1))")},
    {"_finite", NULL, square, NULL, DEFINITION(
        "if ~_is_finite(a): blame invalid_data: the matrix holds NaN or an infinity",
        "return _tame(a)")},
    /* The greatest of a batch's residuals, each as a share of its scale. */
    {"_misfit", NULL, PARAMETERS(MATRICES("residual"), ARRAY("scale")), NULL, DEFINITION(
        "size = float64(matrix_norm(residual))",
        "return vector_norm(where(size, size / scale, 0), ord=inf)")},
    /* How far the columns are from orthonormal. */
    {"_skew", NULL, square, NULL,
     DEFINITION("return _misfit(conj(a).mT @ _double(a) - eye(a.shape[-1]), a.shape[-1]**0.5)")},
    {"_pivots", NULL, square, NULL, DEFINITION("return diagonal(a, 0, -2, -1)")},
    /* The greatest size in each column. */
    {"_peaks", NULL, square, NULL, DEFINITION("return vector_norm(a, axis=-2, ord=inf)")},
    /* The solution, and whether the matrix is singular. */
    {"_solve", NULL, PARAMETERS(SQUARE, ARRAY("b")), NULL, DEFINITION(
        "lu, info, pivots = _getrf(_tame(a))",
        "b = astype(b, lu.dtype)",
        "x = _substitute(lu, pivots, b)",
        "is_finite = _is_finite(a)",
        "peaks = _peaks(triu(lu))",
        "shares = abs(_pivots(lu)) / peaks",
        /* A singular matrix leaves a small pivot, or else an x that is huge or truly a solution. */
        "has_grown = ~all(abs(x) * peaks[...,None] <= 2**20 * _peaks(b)[...,None,:])",
        "is_suspect = is_finite & (has_grown | ~all(shares > 2.0**-20, -1))",
        "is_sound = _sensitivity(lu, peaks, shares, is_suspect) * a.shape[-1]**0.25 < 2.0**49",
        "return (where(is_finite[...,None,None] & all(isfinite(b), -2, keepdims=True), x, nan), "
            "is_suspect & (~is_sound | any(_pivots(lu) == 0, -1)))"), .further_results = 1},
    /*
     * The relative change in p @ inv(L @ U) @ r, for random relative errors in the terms of L @ U.
     * Rounding alone sets that of a singular matrix, which puts it above 2^53 over about the root
     * of the side. For others it is at most about the condition number, however their rows and
     * columns are scaled. p has the columns' scales, and r the rows', with signs that add up.
     */
    {"_sensitivity", NULL,
     PARAMETERS(ARRAY("lu"), ARRAY("peaks"), ARRAY("shares"), ARRAY("is_wanted")), NULL, DEFINITION(
        "n = lu.shape[-1]",
        "rows = _store(int32(where(is_wanted[...,None], 1 + arange(n), 0)))",
        "p = astype(peaks * (0.7 + 0.3 * sin(arange(n))), lu.dtype)",
        "w = _getrs(p[...,None], 1, lu, rows)[0]",
        "r = conj(sign(w)) * shares[...,None]",
        "v = _getrs(r, 0, lu, rows)[0]",
        "l = where(eye(n), 1, tril(lu))",
        "terms = vector_norm(w * l, axis=-2) * vector_norm(triu(lu) * v.mT, axis=-1)",
        "return vector_norm(terms, axis=-1) / sum(abs(w * r), (-2, -1))")},
    {"_substitute", NULL, PARAMETERS(ARRAY("lu"), ARRAY("pivots"), ARRAY("b")), NULL, DEFINITION(
        /* One matrix takes a whole batch as its columns, and is not copied for each member. */
        "columns = moveaxis(b, -2, 0)",
        "if (lu.ndim == 2) & (b.ndim > 2) & (b.size > 0) & (b.size <= 2**30): "
            "return moveaxis(reshape(_substitute(lu, pivots, reshape(columns, (b.shape[-2], -1))), "
            "columns.shape), 0, -2)",
        "batch = lu[...,:0,:0] + b[...,:0,:0]",
        "lu = broadcast_to(lu, batch.shape[:-2] + lu.shape[-2:])",
        "pivots = broadcast_to(pivots, lu.shape[:-1])",
        "return _getrs(broadcast_to(b, batch.shape[:-2] + b.shape[-2:]), 0, lu, pivots)[0]")},
    {"_cond_by_inverse", NULL, PARAMETERS(SQUARE, {"p", PARAMETER_ORDER, OPTIONAL}), NULL, DEFINITION(
        "inverse, is_singular = _solve(_square(a), eye(a.shape[-1]))",
        "is_infinite = is_singular | ~_is_finite(a)",
        "inverse = where(is_infinite[...,None,None], 0, inverse)",
        "product = matrix_norm(_tame(a), ord=p) * matrix_norm(inverse, ord=p)",
        "product = where(any(isnan(a), (-2, -1)), nan, where(is_infinite, inf, product))",
        "return astype(product, a.real.dtype)")},
    {"_signed_pivots", NULL, square, NULL, DEFINITION(
        "lu, info, rows = _getrf(_tame(a))",
        "d = where(_is_finite(a)[...,None], _pivots(lu), nan)",
        "return where(rows == 1 + arange(a.shape[-1]), d, -d)")},
    /* The share of the greatest singular value that rounding can make of one that is 0. */
    {"_rounding", NULL, square, NULL, DEFINITION(
        "one = ones((), (a.real * float32(1)).dtype)",
        "return maximum(a.shape[-1], a.shape[-2]) * (nextafter(one, 2) - one)")},
    {"_eigh", NULL, PARAMETERS(SQUARE, WANTS_VECTORS, UPLO), NULL, DEFINITION(
        "a = _square(a)",
        "if UPLO is U: a = conj(a).mT",
        "v, info, w = _syevd(_finite(tril(a)), k)",
        "if info != 0: blame invalid_data: the eigenvalues did not converge",
        "return (astype(w, a.real.dtype), astype(v, a.dtype))"), .further_results = 1},
    {"_svd", NULL, PARAMETERS(MATRICES("a"), {"is_full", PARAMETER_BOOLEAN}), NULL, DEFINITION(
        "m = a.shape[-2]",
        "n = a.shape[-1]",
        "if m < n: v, s, uh = _svd(a.mT, is_full)",
        "if m < n: return (uh.mT, s, v.mT)",
        "k = n",
        "if is_full: k = m",
        "if a.size == 0: return (broadcast_to(eye(m, k), a.shape[:-1] + (k,)), "
            "zeros(a.shape[:-2] + (n,)), zeros(a.shape[:-2] + (n, n)))",
        "spoilt, info, s, u, vh = _gesvd(_finite(a), k)",
        "if info != 0: blame invalid_data: the singular values did not converge",
        "return (u, s, vh)"), .further_results = 2},
    {0},
};
/* clang-format on */
