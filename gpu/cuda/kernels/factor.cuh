/*
 * Factorises small matrices, one to a thread, with the meanings in library.h. The generated source
 * defines IS_COMPLEX, and ROUTINE as the name of one of the functions here.
 */

#include "gpu/cuda/kernels/arguments.h"

/* Jacobi's method takes about ten. */
#define MAX_SWEEPS 60

/* For a real matrix, the compiler drops the imaginary parts. */
struct number {
    double parts[1 + IS_COMPLEX];

    __device__ number(double real = 0, double imaginary = 0)
    {
        parts[IS_COMPLEX] = imaginary;
        parts[0] = real;
    }
    __device__ double real() const
    {
        return parts[0];
    }
    __device__ double imag() const
    {
        return IS_COMPLEX ? parts[IS_COMPLEX] : 0;
    }
    __device__ double size() const
    {
        return IS_COMPLEX ? hypot(real(), imag()) : fabs(real());
    }
    __device__ number conj() const
    {
        return {real(), -imag()};
    }
    __device__ number operator+(number b) const
    {
        return {real() + b.real(), imag() + b.imag()};
    }
    __device__ number operator-(number b) const
    {
        return {real() - b.real(), imag() - b.imag()};
    }
    __device__ number operator*(double b) const
    {
        return {real() * b, imag() * b};
    }
    __device__ number operator/(double b) const
    {
        return {real() / b, imag() / b};
    }
    __device__ number operator*(number b) const
    {
        return IS_COMPLEX ? number(real() * b.real() - imag() * b.imag(),
                                   real() * b.imag() + imag() * b.real())
                          : *this * b.real();
    }
    __device__ number operator/(number b) const
    {
        return IS_COMPLEX ? *this * (b.conj() / b.size()) / b.size() : *this / b.real();
    }
};

struct matrix {
    number *elements;
    int side;

    __device__ matrix(char *batch, int64_t member, int side)
        : elements((number *)batch + member * side * side), side(side)
    {
    }
    __device__ number &operator()(int row, int column) const
    {
        return elements[column * side + row];
    }
};

template <class T> PORTABLE void swap(T &a, T &b)
{
    T kept = a;
    a = b;
    b = kept;
}

/* These give LAPACK's `info`. */
PORTABLE int getrf(const factor_arguments &launch, int64_t member)
{
    const matrix a(launch.a, member, launch.side);
    int info = 0;
    for (int j = 0; j < a.side; j++) {
        int pivot = j;
        for (int i = j + 1; i < a.side; i++)
            pivot = a(i, j).size() > a(pivot, j).size() ? i : pivot;
        ((int *)launch.more[0])[member * a.side + j] = 1 + pivot;
        for (int c = 0; c < a.side; c++)
            swap(a(j, c), a(pivot, c));
        if (a(j, j).size() == 0) {
            info = info ? info : 1 + j;
            continue;
        }
        for (int i = j + 1; i < a.side; i++) {
            number share = a(i, j) = a(i, j) / a(j, j);
            for (int c = j + 1; c < a.side; c++)
                a(i, c) = a(i, c) - share * a(j, c);
        }
    }
    return info;
}

/* A thread takes one column. */
PORTABLE int getrs(const factor_arguments &launch, int64_t column)
{
    const int side = launch.side;
    const matrix factors(launch.more[0], column / launch.columns, side);
    const int *pivots = (const int *)launch.more[1] + column / launch.columns * side;
    number *x = (number *)launch.a + column * side;
    const bool is_transposed = launch.k;
    auto lu = [&](int i, int j) { return is_transposed ? factors(j, i) : factors(i, j); };
    if (pivots[0] == 0)
        return 0;
    for (int i = 0; !is_transposed && i < side; i++)
        swap(x[i], x[pivots[i] - 1]);
    for (int i = 0; i < side; i++) {
        number rest = x[i];
        for (int j = 0; j < i; j++)
            rest = rest - lu(i, j) * x[j];
        x[i] = is_transposed ? rest / lu(i, i) : rest;
    }
    for (int i = side - 1; i >= 0; i--) {
        number rest = x[i];
        for (int j = i + 1; j < side; j++)
            rest = rest - lu(i, j) * x[j];
        x[i] = is_transposed ? rest : rest / lu(i, i);
    }
    for (int i = side - 1; is_transposed && i >= 0; i--)
        swap(x[i], x[pivots[i] - 1]);
    return 0;
}

PORTABLE int potrf(const factor_arguments &launch, int64_t member)
{
    const matrix a(launch.a, member, launch.side);
    for (int j = 0; j < a.side; j++) {
        for (int i = j; i < a.side; i++) {
            number rest = a(i, j);
            for (int c = 0; c < j; c++)
                rest = rest - a(i, c) * a(j, c).conj();
            if (i == j && !(rest.real() > 0))
                return 1 + j;
            a(i, j) = i == j ? number(sqrt(rest.real())) : rest / a(j, j).real();
        }
    }
    return 0;
}

/* Turns the plane of axes p and q so that h(p, q) is 0. False if it is as good as that already. */
PORTABLE bool rotate(matrix h, matrix vectors, double *values, int p, int q)
{
    const double size = h(p, q).size();
    if (!(size > 0x1p-54 * sqrt(fabs(values[p])) * sqrt(fabs(values[q]))))
        return false;
    const double slope = (values[q] / 2 - values[p] / 2) / size;
    const double tangent = copysign(1.0, slope) / (fabs(slope) + hypot(slope, 1.0));
    const double cosine = 1 / sqrt(1 + tangent * tangent);
    const number phase = h(p, q) / size; /* whose own size is not 1 if that is subnormal */
    const number sine = phase / phase.size() * (tangent * cosine);
    auto turn = [&](number &x, number &y) {
        number turned = x * cosine - y * sine.conj();
        y = x * sine + y * cosine;
        x = turned;
    };
    values[p] -= tangent * size;
    values[q] += tangent * size;
    h(p, q) = h(q, p) = 0;
    for (int i = 0; i < h.side; i++) {
        turn(vectors(i, p), vectors(i, q));
        if (i == p || i == q)
            continue;
        turn(h(i, p), h(i, q));
        h(p, i) = h(i, p).conj();
        h(q, i) = h(i, q).conj();
    }
    return true;
}

PORTABLE int syevd(const factor_arguments &launch, int64_t member)
{
    const int side = launch.side;
    const matrix a(launch.a, member, side), h(launch.scratch, member - launch.begin, side);
    double *values = (double *)launch.more[0] + member * side;
    for (int j = 0; j < side; j++) {
        values[j] = a(j, j).real();
        for (int i = j; i < side; i++) {
            h(j, i) = (h(i, j) = a(i, j)).conj();
            a(i, j) = a(j, i) = i == j;
        }
    }
    bool has_turned = true;
    for (int sweep = 0; has_turned && sweep < MAX_SWEEPS; sweep++) {
        has_turned = false;
        for (int p = 0; p < side; p++) {
            for (int q = p + 1; q < side; q++)
                has_turned |= rotate(h, a, values, p, q);
        }
    }
    for (int j = 0; j < side; j++) {
        int least = j;
        for (int i = j + 1; i < side; i++)
            least = values[i] < values[least] ? i : least;
        swap(values[j], values[least]);
        for (int i = 0; i < side; i++)
            swap(a(i, j), a(i, least));
    }
    return has_turned;
}

extern "C" __global__ void __launch_bounds__(FACTOR_THREADS)
    factor(const __grid_constant__ factor_arguments launch)
{
    int64_t index = launch.begin + (int64_t)blockIdx.x * FACTOR_THREADS + threadIdx.x;
    if (index < launch.end)
        launch.infos[index / launch.columns] = ROUTINE(launch, index);
}
