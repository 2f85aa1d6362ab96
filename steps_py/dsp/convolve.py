"""Convolution of each row of a matrix along time, as matrix products.

Sums of non-negative terms stay non-negative and keep their relative precision, which an FFT would lose.
"""

from steps_py.dsp.backend import Array, namespace


class RowFilter:
    """Causal filters `H`, (rows, L) or (1, L) for all rows alike, over matrices (rows, T)."""

    def __init__(self, H: Array) -> None:
        xp, L = namespace(H), H.shape[1]
        self.H = H
        index = xp.arange(2 * L, device=H.device)
        lags = (index[None, :L] - index[:, None] + L) % (2 * L)
        taps = xp.take(xp.concat([H, xp.zeros_like(H)], axis=1), xp.reshape(lags, (-1,)), axis=1)
        self._toeplitz = xp.reshape(taps, (-1, 2 * L, L))  # from the last stretch of L frames, and this one

    def convolve(self, X: Array) -> Array:
        """out(t) = sum over l of H(l) X(t - l)."""
        return self._apply(X, adjoint=False)

    def correlate(self, X: Array) -> Array:
        """The adjoint: out(t) = sum over l of H(l) X(t + l)."""
        return self._apply(X, adjoint=True)

    def _apply(self, X: Array, adjoint: bool) -> Array:
        xp, (rows, T), (filters, L) = namespace(X), X.shape, self.H.shape
        if L == 1:
            return X * self.H
        # A stretch of zeros ends each row, so rows that share a filter can go through one product.
        padding = xp.zeros((rows, L + -T % L), dtype=X.dtype, device=X.device)
        stretches = xp.reshape(xp.concat([X, padding], axis=1), (filters, -1, L))
        last, this = self._toeplitz[:, :L], self._toeplitz[:, L:]
        if adjoint:
            out = stretches @ this.mT
            out[:, :-1] += stretches[:, 1:] @ last.mT
        else:
            out = stretches @ this
            out[:, 1:] += stretches[:, :-1] @ last
        return xp.reshape(out, (rows, -1))[:, :T]


def lagged_products(A: Array, B: Array, lags: int) -> Array:
    """(rows, lags): the sum over t of A(t) B(t - l)."""
    xp, T = namespace(A), A.shape[1]
    return xp.stack([xp.vecdot(A[:, lag:], B[:, : max(T - lag, 0)]) for lag in range(lags)], axis=1)


def moving_average(X: Array, each_way: int) -> Array:
    """The moving average of each row, with its first and last values repeated beyond the ends."""
    if each_way == 0:
        return X
    xp, T = namespace(X), X.shape[1]
    padded = xp.concat([X[:, :1]] * each_way + [X] + [X[:, -1:]] * each_way, axis=1)
    out = padded[:, :T] + padded[:, 1 : T + 1]
    for shift in range(2, 2 * each_way + 1):
        out += padded[:, shift : T + shift]
    out /= 2 * each_way + 1
    return out
