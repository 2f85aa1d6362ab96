"""Appearances in clusters, with the evidence on each pair of clusters."""

import numpy as np

from steps_py.segments.diariser.evidence import Evidence, cluster_features
from steps_py.segments.diariser.grid import Floats

OUTSIDE = -1


class Clusters:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.labels = np.full(len(evidence.voices), OUTSIDE)
        """The cluster of each appearance."""
        self.totals = evidence.voices[:0]
        self._sums = np.zeros((0, 0, *evidence.sums.shape[1:]), np.float32)
        self._maxima = np.zeros((0, 0, *evidence.maxima.shape[1:]), np.float32)

    def __len__(self) -> int:
        return len(self.totals)

    def _count(self, batch: slice, sign: int) -> None:
        """Add or take away the evidence between these appearances and all that are in a cluster."""
        pairs = self.evidence.pairs_with(batch)
        pairs = pairs[(self.labels[self.evidence.pairs[pairs]] != OUTSIDE).all(axis=1)]
        a, b = self.labels[self.evidence.pairs[pairs]].T
        for cells in ((a, b), (b, a)):
            np.add.at(self._sums, cells, sign * self.evidence.sums[pairs])
            np.maximum.at(self._maxima, cells, self.evidence.maxima[pairs])
        np.maximum(self._sums[..., 0], 0, out=self._sums[..., 0])  # rounding must leave no negative weight

    def _keep(self, is_kept: np.ndarray) -> None:
        self.totals = self.totals[is_kept]
        self._sums, self._maxima = self._sums[is_kept][:, is_kept], self._maxima[is_kept][:, is_kept]
        self.labels = np.append(np.cumsum(is_kept) - 1, OUTSIDE)[self.labels]

    def set_apart(self, batch: slice) -> None:
        """Make a cluster of each of these appearances. They may be new, or all be in clusters."""
        voices = self.evidence.voices[batch]
        if self.labels[batch.start] != OUTSIDE:
            self._count(batch, -1)
            np.subtract.at(self.totals, self.labels[batch], voices)
            self.labels[batch] = OUTSIDE
            self._keep(np.isin(np.arange(len(self)), self.labels))
        self.labels[batch] = len(self) + np.arange(len(voices))
        self.totals = np.concatenate([self.totals, voices])
        self._sums = np.pad(self._sums, [(0, len(voices))] * 2 + [(0, 0)] * 2)
        self._maxima = np.pad(self._maxima, [(0, len(voices))] * 2 + [(0, 0)])
        self._count(batch, 1)

    def features(self) -> Floats:
        return cluster_features(self.totals, self._sums, self._maxima, has_places=self.evidence.has_places)

    def merge(self, kept: int, gone: int) -> None:
        sums, maxima = self._sums, self._maxima
        sums[kept] = sums[:, kept] = sums[kept] + sums[gone]
        maxima[kept] = maxima[:, kept] = maxima[kept].clip(min=maxima[gone])
        self.totals[kept] += self.totals[gone]
        self.labels[self.labels == gone] = kept
        self._keep(np.arange(len(self)) != gone)
