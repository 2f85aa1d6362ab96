"""The recogniser's settings. The defaults are those of Kaldi's CHiME-5 recipe, for the real corpus."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from steps_py.core.config import Settings

Splice = Annotated[tuple[Annotated[int, Field(ge=-30, le=30)], ...], Field(min_length=1)]
Leaves = Annotated[int, Field(ge=50)]  # a tree starts with one for each phone


class LangSettings(Settings):
    vocabulary: Literal["cmudict", "training"] = "cmudict"
    """The training words and all of CMUdict, or the training words alone."""
    word_positions: bool = True
    """Tell apart the phones that begin, continue, end or make up a word."""


class GmmSettings(Settings):
    leaves: tuple[Leaves, Leaves, Leaves] = (2500, 4000, 5000)
    """Tree leaves of the triphone, LDA+MLLT and SAT models."""
    gaussians: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (1000, 30000, 50000, 100000)
    """Gaussians of the monophone, triphone, LDA+MLLT and SAT models."""
    iterations: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (40, 35, 35, 35)
    """Training passes of the same four."""
    realignments: int = Field(3, ge=0)
    """How often each model after the monophone one realigns while it trains."""
    mono_utterances: int = Field(30000, ge=1)
    """The monophone model trains on this many, drawn from the shortest."""
    beam: float = Field(10, gt=0)
    """Alignment beam. An utterance that fails is tried again with four times as much."""


class IvectorSettings(Settings):
    dim: int = Field(100, ge=1)
    """Size of an i-vector."""
    gaussians: int = Field(512, ge=2)
    """Size of the background model."""
    iterations: int = Field(10, ge=1)
    """Training passes of the extractor."""
    share: float = Field(1, gt=0, le=1)
    """The share of the training audio that the extractor learns from."""


class ChainSettings(Settings):
    """How a network is trained by LF-MMI. The defaults are those of the plain TDNN."""

    leaves: Leaves = 3500
    """Leaves of the left-biphone tree."""
    lattice_beam: float = Field(20, ge=0)
    """Width of the GMM's lattices that the network learns from; 0 takes one alignment, far more cheaply."""
    phone_lm_states: int = Field(2000, ge=0)
    """Four-gram states of the denominator's phone model; 0 makes it a bigram, which trains faster."""
    speeds: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field((0.9, 1.0, 1.1), min_length=1)
    """The training audio is used once at each of these speeds, at a random volume."""
    epochs: float = Field(10, gt=0)
    """As Kaldi counts them: one epoch sees the data three times, once at each frame shift."""
    least_archives: int = Field(0, ge=0, exclude_if=lambda least: not least)
    """A small mix gets more epochs, until the jobs have read so many archives of examples in all."""
    learning_rate: tuple[PositiveFloat, PositiveFloat] = (1e-3, 1e-4)
    """Effective learning rate, first and last."""
    jobs: tuple[PositiveInt, PositiveInt] = (2, 4)
    """Models trained side by side and averaged, first and last. Part of the method, unlike --nj."""
    frames_per_job: int = Field(3_000_000, ge=1000)
    """Frames that each of them sees between two averages."""
    minibatch: int = Field(256, ge=2)
    """Chunks of about 1.4 s in a minibatch."""
    ranks: tuple[PositiveInt, PositiveInt] | None = Field(None, exclude_if=lambda ranks: ranks is None)
    """The natural gradient's `rank-in` and `rank-out` in every layer; by default Kaldi's, up to 20 and 80."""
    gpu: Literal["auto", "wait", "never"] = "auto"
    """`auto` insists on a GPU only where the CPU would take over a day, and `wait` always does."""
    ivector: IvectorSettings = Field(default_factory=IvectorSettings)
    """The speaker vectors that the network reads beside the features."""


class TdnnSettings(ChainSettings):
    """The challenge's baseline, which Kaldi's recipe calls 1a."""

    kind: ClassVar[str] = "tdnn"
    layers: tuple[Splice, ...] = Field(
        ((0,), (-1, 0, 1), (0,), (-1, 0, 1), (0,), (-3, 0, 3), (-3, 0, 3), (-6, -3, 0)), min_length=1
    )
    """The frame offsets that each hidden layer reads."""
    dim: int = Field(512, ge=1)
    """Width of the hidden layers."""
    bottleneck: int = Field(320, ge=0)
    """Width of a linear layer before each output; 0 for none."""
    l2: float = Field(0.05, ge=0)
    """Weight decay of the hidden layers. The outputs get a fifth of it."""


class TdnnfSettings(ChainSettings):
    """The factored TDNN (Povey et al. 2018), which Kaldi's recipe calls 1b."""

    kind: ClassVar[str] = "tdnnf"
    strides: tuple[Annotated[int, Field(ge=0, le=30)], ...] = Field((1, 1, 1, 0, *[3] * 10), min_length=1)
    """For each factored layer, how many frames it looks back and ahead."""
    dim: int = Field(1536, ge=1)
    """Width of the hidden layers."""
    bottleneck: int = Field(160, ge=1)
    """Width between the two factors of a layer."""
    prefinal: int = Field(256, ge=1)
    """Width of the linear layers before the outputs."""
    l2: float = Field(0.01, ge=0)
    """Weight decay of the hidden layers. The outputs get a fifth of it."""
    dropout: float = Field(0.5, ge=0, le=0.5)
    """Its peak, half way through training. It starts after a fifth, and is back at 0 by the end."""
    epochs: float = Field(4, gt=0)
    """As Kaldi counts them: one epoch sees the data three times, once at each frame shift."""
    learning_rate: tuple[PositiveFloat, PositiveFloat] = (2.5e-4, 2.5e-5)
    """Effective learning rate, first and last."""
    jobs: tuple[PositiveInt, PositiveInt] = (3, 16)
    """Models trained side by side and averaged, first and last. Part of the method, unlike --nj."""
    frames_per_job: int = Field(1_500_000, ge=1000)
    """Frames that each of them sees between two averages."""
    minibatch: int = Field(64, ge=2)
    """Chunks of about 1.4 s in a minibatch."""


NetworkSettings = TdnnSettings | TdnnfSettings


class Search(Settings):
    beam: float = Field(13, gt=0)
    """Search beam."""
    lattice_beam: float = Field(6, gt=0)
    """Paths this much worse than the best stay in the lattice."""
    max_active: int = Field(7000, ge=10)
    """Most states alive in a frame."""

    @property
    def options(self) -> str:
        """For Kaldi's decoders, whose default --min-active of 200 would undo a narrow search."""
        return (
            f"--beam={self.beam} --lattice-beam={self.lattice_beam} --max-active={self.max_active} "
            f"--min-active={min(200, self.max_active // 10)}"
        )


class FirstSearch(Search):
    beam: float = Field(10, gt=0)
    """Search beam."""
    max_active: int = Field(2000, ge=10)
    """Most states alive in a frame."""


class ChainSearch(Search):
    beam: float = Field(15, gt=0)
    """Search beam."""
    lattice_beam: float = Field(8, gt=0)
    """Paths this much worse than the best stay in the lattice."""


class CleanUpSettings(Search):
    beam: float = Field(15, gt=0)
    """Search beam."""
    max_active: int = Field(2500, ge=10)
    """Most states alive in a frame."""
    lattice_beam: float = Field(1, gt=0)
    """A word is confirmed if it is on a path this close to the best. A wider beam keeps more."""
    shortest_piece: float = Field(0.6, ge=0)
    """Seconds. A shorter part of an utterance is dropped, although its words were confirmed."""


class DecodeSettings(Settings):
    first_pass: FirstSearch = Field(default_factory=FirstSearch)
    """The unadapted pass of a SAT model, from which fMLLR is estimated."""
    gmm: Search = Field(default_factory=Search)
    """The main pass of a GMM."""
    tdnn: ChainSearch = Field(default_factory=ChainSearch)
    """The one pass of a chain model."""
    lm_weights: tuple[PositiveInt, ...] = Field(tuple(range(7, 18)), min_length=1)
    """The language model weights to choose from."""
    penalties: tuple[float, ...] = Field((0.0, 0.5, 1.0), min_length=1)
    """The word insertion penalties to choose from."""


class ExternalModel(Settings):
    """A GMM or chain model that Kaldi's own recipe trained."""

    folder: Path
    """Holds final.mdl, such as exp/tri3."""
    graph: Path | None = None
    """Holds HCLG.fst and words.txt; by default `graph` in that folder."""
    extractor: Path | None = None
    """A chain model's i-vector extractor, such as exp/nnet3/extractor."""
    mfcc: Path | None = None
    """The MFCC options it was trained with, if not those of Kaldi's CHiME-5 recipe."""


class KaldiSettings(Settings):
    lang: LangSettings = Field(default_factory=LangSettings)
    """The lexicon."""
    gmm: GmmSettings = Field(default_factory=GmmSettings)
    """The GMM-HMM: monophone, triphone, LDA+MLLT, SAT."""
    tdnn: TdnnSettings = Field(default_factory=TdnnSettings)
    """The plain LF-MMI network."""
    tdnnf: TdnnfSettings = Field(default_factory=TdnnfSettings)
    """The factored one."""
    clean_up: CleanUpSettings = Field(default_factory=CleanUpSettings)
    """For models with `clean_up: true`."""
    decode: DecodeSettings = Field(default_factory=DecodeSettings)
    """Decoding."""
    seed: int = Field(0, ge=0, le=1_000_000)
    """Seeds the monophone subset, the volumes, and the network's start and order of examples."""

    def network(self, kind: str) -> NetworkSettings:
        return self.tdnnf if kind == TdnnfSettings.kind else self.tdnn
