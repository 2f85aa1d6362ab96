"""The config file: what is compared, on which corpus, by which models."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from steps_py.asr.kaldi.settings import ExternalModel, KaldiSettings
from steps_py.core.config import Settings, assignments, merge, packaged, read_yaml
from steps_py.core.devices import Channels
from steps_py.core.errors import UserError, unknown
from steps_py.core.job_settings import JobSettings
from steps_py.core.jobs import Runner, all_cores
from steps_py.frontend.chain import NAME, Catalogue, FrontendOptions, split_options
from steps_py.report.settings import ScoringSettings
from steps_py.scoring.normalisers import Norm
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.simulate.settings import SimulationSettings

DEFAULT_CONFIG = "conf/mini.yaml"
FOR_SMALL_MODELS = {"conf/small_models.yaml": ("kaldi", "scoring"), "conf/tables.yaml": ("kaldi",)}
"""The sections of shipped configs that are left out for a corpus that needs `full_size` models."""


def _names(value: Any) -> Any:
    """A list of names may also be typed as `a,b+c`."""
    words = value.split(",") if isinstance(value, str) else value
    if not (isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)):
        return value
    return list(dict.fromkeys("+".join(map(str.strip, word.split("+"))) for word in words if word.strip()))


def _language(value: Any) -> Any:
    """YAML reads `no`, the code of Norwegian, as false."""
    return "no" if value is False else value


Names = Annotated[tuple[str, ...], BeforeValidator(_names), Field(min_length=1)]
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Moment = float | Annotated[str, Field(pattern=r"^(100|\d{1,2}(\.\d+)?)%$")]


class MixPart(Settings):
    """Some of the training set, as one kind of device heard it."""

    device: Literal["worn", "array"]
    """Both channels of the talker's own microphone, or the arrays."""
    arrays: Names | None = None
    """Which arrays; by default all."""
    frontend: str = "raw"
    """For arrays. `raw` offers every channel, and any other front end its one output."""
    start: Moment = 0
    """Take utterances that begin after this: seconds, seconds before the end if negative, or `60%`."""
    end: Moment = "100%"
    """And before this."""
    count: int | None = Field(None, ge=1)
    """Draw this many at random; by default take all."""
    ratio: float | None = Field(None, gt=0)
    """Or draw this many for each utterance in the training transcripts."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.count and self.ratio:
            raise ValueError("give count or ratio, not both")
        if self.device == "worn" and (self.arrays or self.frontend != "raw"):
            raise ValueError("arrays and frontend apply to device: array")
        return self


class ModelSettings(Settings):
    kind: Literal["gmm", "tdnn", "tdnnf", "external"]
    """`tdnnf` is the factored TDNN, and `external` a model that Kaldi's own recipe trained."""
    mix: str = "baseline"
    """What it trains on."""
    retrains: str | None = None
    """The baseline model that it is compared with. A model that has one is usually trained in stage 6."""
    aligner: str | None = None
    """A GMM that aligns the training audio. A TDNN needs one; a GMM with one skips its first two models."""
    clean_up: bool = False
    """Train only on the stretches of the mix in which the aligner hears what the transcript says."""
    seeds: int = Field(1, ge=1, le=20)
    """Train it so many times. Its rows are then the mean, with the spread in their intervals and tests."""
    frontends: Names | None = None
    """Of the run's front ends, those that it decodes; by default all."""
    external: ExternalModel | None = None
    """Where an external model is."""

    @property
    def is_network(self) -> bool:
        return self.kind in ("tdnn", "tdnnf")

    @property
    def stage(self) -> str:
        """The factored TDNN is Kaldi's newer baseline, so it trains with the plain one on their mix."""
        if self.kind == "tdnnf" and self.mix == "baseline":
            return "tdnn"
        if self.external:  # no stage trains it, whatever it is compared with
            return self.kind
        return "retrain" if self.retrains else "tdnn" if self.is_network else self.kind

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind == "external") != (self.external is not None):
            raise ValueError("kind: external and external.folder go together")
        if self.external and (self.clean_up or self.seeds > 1):
            raise ValueError("clean_up and seeds apply to a model that is trained here")
        if (self.is_network or self.clean_up) and not self.aligner:
            raise ValueError(
                f"{'a TDNN' if self.is_network else 'clean_up'} needs an aligner, the name of a GMM"
            )
        return self


class SessionDiarisation(DiarisationSettings):
    arrays: Names | None = None
    """The arrays that the diariser listens to, and that are then recognised; by default all."""


class Recipe(FrontendOptions):
    corpus: Path | None = None
    """A folder or a file, or `lhotse:NAME[:DIR]`. By default the built-in corpus is simulated."""
    channels: Channels | None = None
    """The microphones to use of every array, counted from 1, as in `1,3-6`; by default all."""
    run_pipes: bool = False
    """Run the commands that a wav.scp or a manifest gives in place of files."""
    simulation: SimulationSettings = Field(default_factory=SimulationSettings)
    """The built-in corpus."""
    sets: Annotated[tuple[Literal["dev", "eval", "auto"], ...], BeforeValidator(_names)] = ("dev", "eval")
    """The test sets, of those that the corpus has. `auto` is dev, or eval where there is no dev."""
    segments: str = Field("reference", min_length=1)
    """Who speaks when in the test sets: `reference`, `auto` for the diariser, or an RTTM file."""
    diarisation: SessionDiarisation = Field(default_factory=SessionDiarisation)
    """For `segments: auto`."""
    uem: Path | None = None
    """A UEM file: only its regions of the test sets are scored."""
    frontends: Names = ("raw",)
    """The chains and presets to compare, and `files:DIR` for audio that was enhanced elsewhere."""
    eval_frontends: Names | None = None
    """Of those, the ones to run on eval too; by default all."""
    whole_recordings: bool = False
    """Run the steps before `beamformit` or `mvdr` on all of an array, and not only around its utterances."""
    keep_cache: bool | None = None
    """Whether the steps' outputs stay in exp/cache once used; by default not those of the built-in corpus."""
    train_frontends: Names | None = None
    """Front ends through which stage 2 also puts the training set, for other toolkits to train on."""
    train_arrays: Names | None = None
    """The arrays of the training set that they enhance; by default all."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to try, by `step.setting`. Each front end with that step gets a row for each value."""
    worn: bool = True
    """Add a row for the worn microphones, where the corpus has them."""
    asr: str = Field("kaldi", pattern=r"^(kaldi|hf:.+)$")
    """`kaldi` trains `models`; `hf:MODEL` uses a pretrained recogniser in their place."""
    quantise: bool = True
    """Run Parakeet's encoder in 8 bits on an x86 processor. Other recognisers and GPUs are not affected."""
    language: Annotated[str, BeforeValidator(_language)] = Field("en", pattern=r"^[a-z]{2,3}$")
    """The speech's language, as a code such as `es`. Models that the recipe trains are for English."""
    models: dict[Name, ModelSettings | None] = Field(default_factory=dict)
    """By name. `null` removes one that an extended config declares."""
    mixes: dict[Name, Annotated[list[MixPart], Field(min_length=1)]] = Field(default_factory=dict)
    """Training mixes, by name."""
    kaldi: KaldiSettings = Field(default_factory=KaldiSettings)
    """Model sizes and decoding."""
    scoring: ScoringSettings = Field(default_factory=ScoringSettings)
    """Tables and the report."""
    jobs: JobSettings = Field(default_factory=JobSettings)
    """Where jobs run."""

    @property
    def declared(self) -> dict[str, ModelSettings]:
        return {name: model for name, model in self.models.items() if model}

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        models = self.declared
        for name, model in models.items():
            if model.kind != "external" and model.mix not in self.mixes:
                raise ValueError(f"models.{name}: {unknown('mix', model.mix, self.mixes)}")
            if model.retrains and model.retrains not in models.keys() - {name}:
                raise ValueError(f"models.{name}: {unknown('model', model.retrains, models.keys() - {name})}")
            usable = [n for n, m in models.items() if m.kind == "gmm" and not (m.aligner or m.retrains)]
            if model.aligner and model.aligner not in usable:
                raise ValueError(f"models.{name}: {unknown('baseline GMM', model.aligner, usable)}")
        return self

    @property
    def keeps_cache(self) -> bool:
        return bool(self.corpus) if self.keep_cache is None else self.keep_cache

    @property
    def segments_kind(self) -> str:
        """`reference`, `auto` or `rttm`."""
        return self.segments if self.segments in ("reference", "auto") else "rttm"

    @property
    def norm(self) -> Norm:
        """The text normaliser that scores this run."""
        if self.scoring.norm:
            return self.scoring.norm
        return "basic" if self.language != "en" else "kaldi" if self.asr == "kaldi" else "english"

    def runner(self, nj: int | None) -> Runner:
        return Runner(nj or all_cores(), self.jobs)


def _read_config(path: Path, seen: tuple[Path, ...] = (), *, full_size: bool = False) -> dict[str, Any]:
    """A config's values, laid over those of the config that it `extends`."""
    shipped = packaged("conf") / path.name
    if not path.exists() and path.parent == Path("conf") and shipped.exists():
        path = shipped
    if path.resolve() in seen:
        raise UserError(f"{path}: extends itself")
    values, base = read_yaml(path), packaged(DEFAULT_CONFIG)
    for config, sections in FOR_SMALL_MODELS.items():
        if full_size and path.resolve() == packaged(config).resolve():
            values = {key: value for key, value in values.items() if key not in sections}
    if "extends" in values:
        if not (name := values.pop("extends")):
            return values
        beside = path.parent / str(name)
        base = beside if beside.exists() else Path("conf", beside.name)
    return merge(_read_config(base, (*seen, path.resolve()), full_size=full_size), values)


def _forced(lines: Iterable[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """What the command line says, with `--set` and with options such as `--corpus`."""
    values = assignments(lines)
    for name, value in options.items():
        if name in values and not isinstance(value, dict) and str(values[name]) != str(value):
            raise UserError(f"--set {name} would be ignored, as --{name.replace('_', '-')} is given too")
    return merge(values, options)


def unused_settings(recipe: Recipe, lines: Iterable[str]) -> list[str]:
    """For each setting that the other choices make void, a sentence that says so."""
    void = {}
    if recipe.corpus and "simulation" in recipe.model_fields_set:
        void["simulation"] = "--corpus is given"
    if recipe.segments != "auto" and "diarisation" in assignments(lines):
        void["diarisation"] = "--segments is not auto"
    if recipe.asr != "kaldi":
        for name in sorted(assignments(lines).keys() & {"kaldi", "models", "mixes"}):
            void[name] = "the recogniser is pretrained"
    return [f"the setting `{name}` has no effect: {why}" for name, why in void.items()]


def load_recipe(
    config: Path | None, lines: Iterable[str], options: Mapping[str, Any], *, full_size: bool = False
) -> tuple[Recipe, Catalogue]:
    values = _read_config(config or packaged(DEFAULT_CONFIG), full_size=full_size)
    return split_options(Recipe, values, _forced(lines, options))


def load_frontends(
    config: Path | None, lines: Iterable[str], options: Mapping[str, Any] | None = None
) -> tuple[Recipe, Catalogue]:
    """For commands outside the recipe, where a step has its own defaults unless a config is named."""
    forced = _forced(lines, options or {})
    understood = {*FrontendOptions.model_fields, "channels", "run_pipes", "jobs"}
    if ignored := forced.keys() & (Recipe.model_fields.keys() - understood):
        raise UserError(f"--set {min(ignored)} would be ignored: it is a setting of `chime5 run` alone")
    return split_options(Recipe, _read_config(config) if config else {}, forced)
