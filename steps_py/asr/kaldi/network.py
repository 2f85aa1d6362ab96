"""The two networks as nnet3 configuration lines, with what training must know of their shapes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from steps_py.asr.kaldi.settings import NetworkSettings, TdnnfSettings, TdnnSettings

XENT_WEIGHT = 0.1
BYPASS = 0.66
"""A factored layer adds this much of its input to its output."""
Lines = Iterator[str]


def _splice(node: str, offsets: Sequence[int], *more: str) -> str:
    return f"Append({', '.join([*(f'Offset({node}, {t})' if t else node for t in offsets), *more])})"


def _component(name: str, source: str, description: str) -> Lines:
    yield f"component name={name} type={description}"
    yield f"component-node name={name} component={name} input={source}"


class Network(ABC):
    """A fixed first layer, hidden layers, and a head each for LF-MMI and cross-entropy."""

    settings: NetworkSettings
    input_splice: ClassVar[tuple[int, ...]]
    output_l2: ClassVar[float]
    """The weight of a penalty on the size of the outputs."""

    @property
    @abstractmethod
    def splices(self) -> Sequence[Sequence[int]]:
        """The frame offsets that each hidden layer reads."""

    @property
    @abstractmethod
    def weights(self) -> int:
        """How many there are, roughly: the first layer and the biases are left out."""

    @abstractmethod
    def _body(self, width: int) -> Lines:
        """From the node `lda`, of this width, to the node `body`."""

    @abstractmethod
    def _prefinal(self, head: str) -> tuple[Lines, int]:
        """From the node `body` to the node `HEAD.prefinal`, and that one's width."""

    def edits(self, progress: float) -> list[str]:
        """What nnet3-copy changes in the network when this share of the training is done."""
        return []

    @property
    def context(self) -> tuple[int, int]:
        """How many frames before and after an output the network reads."""
        splices = [self.input_splice, *self.splices]
        return max(0, -sum(map(min, splices))), max(0, sum(map(max, splices)))

    def input_config(self, feature_dim: int) -> Lines:
        """A network that only splices, whose output the fixed first layer is estimated from."""
        yield from self._inputs(feature_dim)
        yield f"output-node name=output input={self._spliced_input}"

    def config(self, feature_dim: int, leaves: int) -> Lines:
        yield from self._inputs(feature_dim)
        yield from _component("lda", self._spliced_input, "FixedAffineComponent matrix=lda.mat")
        yield from self._body(feature_dim * len(self.input_splice) + self.settings.ivector.dim)
        yield from self._head("chain", leaves, 1)
        yield "output-node name=output input=chain.affine objective=linear"
        yield from self._head("xent", leaves, 0.5 / XENT_WEIGHT)
        yield from _component("xent.softmax", "xent.affine", f"LogSoftmaxComponent dim={leaves}")
        yield "output-node name=output-xent input=xent.softmax objective=linear"

    @property
    def _spliced_input(self) -> str:
        return _splice("input", self.input_splice, "ReplaceIndex(ivector, t, 0)")

    def _inputs(self, feature_dim: int) -> Lines:
        yield f"input-node name=ivector dim={self.settings.ivector.dim}"
        yield f"input-node name=input dim={feature_dim}"

    def _shape(self, inputs: int, outputs: int) -> str:
        ranks = " rank-in={} rank-out={}".format(*self.settings.ranks) if self.settings.ranks else ""
        return f"input-dim={inputs} output-dim={outputs}{ranks}"

    def _matrix(self, inputs: int, outputs: int) -> str:
        return f"{self._shape(inputs, outputs)} max-change=0.75 l2-regularize={self.settings.l2}"

    def _activation(self, name: str, rms: float = 1) -> Lines:
        """A ReLU and batch norm, from the node `NAME.affine` to the node `NAME`."""
        dim = self.settings.dim
        relu = f"RectifiedLinearComponent dim={dim} self-repair-scale=1e-05"
        yield from _component(f"{name}.relu", f"{name}.affine", relu)
        yield from _component(name, f"{name}.relu", f"BatchNormComponent dim={dim} target-rms={rms}")

    def _hidden(self, name: str, source: str, width: int, rms: float = 1) -> Lines:
        affine = f"NaturalGradientAffineComponent {self._matrix(width, self.settings.dim)}"
        yield from _component(f"{name}.affine", source, affine)
        yield from self._activation(name, rms)

    def _head(self, name: str, leaves: int, rate: float) -> Lines:
        lines, width = self._prefinal(name)
        yield from lines
        yield from _component(
            f"{name}.affine",
            f"{name}.prefinal",
            f"NaturalGradientAffineComponent {self._shape(width, leaves)} param-stddev=0 "
            f"bias-stddev=0 max-change=1.5 l2-regularize={self.settings.l2 / 5} learning-rate-factor={rate}",
        )


@dataclass(frozen=True)
class PlainNetwork(Network):
    settings: TdnnSettings
    input_splice = (-2, -1, 0, 1, 2)
    output_l2 = 5e-05

    @property
    def splices(self) -> Sequence[Sequence[int]]:
        return self.settings.layers

    @property
    def weights(self) -> int:
        dim, narrow, leaves = self.settings.dim, self.settings.bottleneck, self.settings.leaves
        head = dim * dim + (narrow * (dim + leaves) if narrow else dim * leaves)
        return sum(dim * dim * len(offsets) for offsets in self.splices[1:]) + 2 * head

    def _body(self, width: int) -> Lines:
        last = "lda"
        for n, offsets in enumerate(self.splices, 1):
            name = "body" if n == len(self.splices) else f"tdnn{n}"
            yield from self._hidden(name, _splice(last, offsets), width * len(offsets))
            last, width = name, self.settings.dim

    def _prefinal(self, head: str) -> tuple[Lines, int]:
        dim, narrow = self.settings.dim, self.settings.bottleneck
        if not narrow:
            return self._hidden(f"{head}.prefinal", "body", dim, 0.5), dim
        linear = f"LinearComponent {self._shape(dim, narrow)} max-change=1.5"
        return chain(
            self._hidden(f"{head}.wide", "body", dim, 0.5),
            _component(f"{head}.prefinal", f"{head}.wide", f"{linear} orthonormal-constraint=1"),
        ), narrow


@dataclass(frozen=True)
class FactoredNetwork(Network):
    """Each layer is a narrow, semi-orthogonal factor that looks back, and a wide one that looks ahead."""

    settings: TdnnfSettings
    input_splice = (-1, 0, 1)
    output_l2 = 0

    @property
    def splices(self) -> Sequence[Sequence[int]]:
        return [(-stride, stride) for stride in self.settings.strides]

    @property
    def weights(self) -> int:
        own = self.settings
        layers = sum((4 if stride else 2) * own.dim * own.bottleneck for stride in own.strides)
        return layers + own.prefinal * (5 * own.dim + 2 * own.leaves)

    def edits(self, progress: float) -> list[str]:
        share = np.interp(progress, (0.2, 0.5, 1), (0, self.settings.dropout, 0))
        return [f"set-dropout-proportion name=*.dropout proportion={share:.4g}"]

    def _dropout(self, name: str) -> Lines:
        description = f"GeneralDropoutComponent dim={self.settings.dim} dropout-proportion=0 continuous=true"
        return _component(f"{name}.dropout", name, description)

    def _narrowing(self, width: int) -> str:
        """A negative constraint keeps the rows orthogonal and of one length, but leaves that length free."""
        return f"{self._matrix(self.settings.dim, width)} orthonormal-constraint=-1"

    def _body(self, width: int) -> Lines:
        dim, narrow = self.settings.dim, self.settings.bottleneck
        yield from self._hidden("tdnn1", "lda", width)
        yield from self._dropout("tdnn1")
        last = "tdnn1.dropout"
        for n, stride in enumerate(self.settings.strides, 2):
            name, (back, ahead) = f"tdnnf{n}", (f"-{stride},0", f"0,{stride}") if stride else ("0", "0")
            first = f"TdnnComponent {self._narrowing(narrow)} use-bias=false time-offsets={back}"
            yield from _component(f"{name}.linear", last, first)
            second = f"TdnnComponent {self._matrix(narrow, dim)} time-offsets={ahead}"
            yield from _component(f"{name}.affine", f"{name}.linear", second)
            yield from self._activation(name)
            yield from self._dropout(name)
            both = f"Sum(Scale({BYPASS}, {last}), {name}.dropout)"
            yield from _component(last := f"{name}.sum", both, f"NoOpComponent dim={dim}")
        yield from _component("body", last, f"LinearComponent {self._narrowing(self.settings.prefinal)}")

    def _prefinal(self, head: str) -> tuple[Lines, int]:
        width = self.settings.prefinal
        return chain(
            self._hidden(f"{head}.wide", "body", width),
            _component(f"{head}.linear", f"{head}.wide", f"LinearComponent {self._narrowing(width)}"),
            _component(f"{head}.prefinal", f"{head}.linear", f"BatchNormComponent dim={width}"),
        ), width


def network_of(settings: NetworkSettings) -> Network:
    return FactoredNetwork(settings) if isinstance(settings, TdnnfSettings) else PlainNetwork(settings)
