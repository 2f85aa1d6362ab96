"""Convolution of each row of a matrix along time, as matrix products.

Sums of non-negative terms stay non-negative and keep their relative precision, which an FFT would lose.
"""

from steps_py.dsp.backend import Array, contiguous, namespace, windows

_OWN_STRETCH = 20  # frames in a stretch where each row has a filter, and so a matrix, of its own


class RowFilter:
    """Causal filters `H`, (rows, L) or (1, L) for all rows alike, over matrices (rows, T)."""

    def __init__(self, H: Array) -> None:
        xp, (filters, L) = namespace(H), H.shape
        self.H, self._stretch = H, L if filters == 1 else min(L, _OWN_STRETCH)
        margin = xp.zeros((filters, self._stretch - 1), dtype=H.dtype, device=H.device)
        taps = xp.concat([margin, H, margin], axis=1)
        # Each maps a stretch of frames, with the L - 1 before or after it, to that stretch of the output.
        self._backward, self._forward = (
            contiguous(xp.flip(windows(taps, self._stretch, 1, 1), axis=axis)) for axis in (2, 1)
        )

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
        size, lead = self._stretch, 0 if adjoint else L - 1
        padded = xp.zeros((rows, T + -T % size + L - 1), dtype=X.dtype, device=X.device)
        padded[:, lead : lead + T] = X
        stretches = xp.reshape(
            contiguous(windows(padded, size + L - 1, size, 1)), (filters, -1, size + L - 1)
        )
        return xp.reshape(stretches @ (self._backward if adjoint else self._forward), (rows, -1))[:, :T]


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
