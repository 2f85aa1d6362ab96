"""The TDNN as nnet3 configuration lines."""

from collections.abc import Iterator, Sequence

from steps_py.asr.kaldi.settings import TdnnSettings

INPUT_SPLICE = (-2, -1, 0, 1, 2)
XENT_WEIGHT = 0.1


def context(layers: Sequence[Sequence[int]]) -> tuple[int, int]:
    """How many frames before and after an output the network reads."""
    splices = [INPUT_SPLICE, *layers]
    return max(0, -sum(map(min, splices))), max(0, sum(map(max, splices)))


def count_weights(settings: TdnnSettings) -> int:
    """Roughly: the first layer and the biases are left out."""
    dim, narrow = settings.dim, settings.bottleneck
    head = dim * dim + (narrow * (dim + settings.leaves) if narrow else dim * settings.leaves)
    return sum(dim * dim * len(offsets) for offsets in settings.layers[1:]) + 2 * head


def _splice(node: str, offsets: Sequence[int], *more: str) -> str:
    return f"Append({', '.join([*(f'Offset({node}, {t})' if t else node for t in offsets), *more])})"


INPUT = _splice("input", INPUT_SPLICE, "ReplaceIndex(ivector, t, 0)")


def _inputs(feature_dim: int, ivector_dim: int) -> Iterator[str]:
    yield f"input-node name=ivector dim={ivector_dim}"
    yield f"input-node name=input dim={feature_dim}"


def _component(name: str, source: str, description: str) -> Iterator[str]:
    yield f"component name={name} type={description}"
    yield f"component-node name={name} component={name} input={source}"


def input_config(feature_dim: int, ivector_dim: int) -> Iterator[str]:
    """A network that only splices, whose output the fixed first layer is estimated from."""
    yield from _inputs(feature_dim, ivector_dim)
    yield f"output-node name=output input={INPUT}"


def network_config(settings: TdnnSettings, feature_dim: int, leaves: int) -> Iterator[str]:
    """A fixed layer, ReLU layers with batch norm, and a head each for LF-MMI and cross-entropy."""
    dim = settings.dim

    def hidden(name: str, source: str, width: int, rms: float = 1) -> Iterator[str]:
        affine = f"input-dim={width} output-dim={dim} max-change=0.75 l2-regularize={settings.l2}"
        yield from _component(f"{name}.affine", source, f"NaturalGradientAffineComponent {affine}")
        relu = f"RectifiedLinearComponent dim={dim} self-repair-scale=1e-05"
        yield from _component(f"{name}.relu", f"{name}.affine", relu)
        yield from _component(name, f"{name}.relu", f"BatchNormComponent dim={dim} target-rms={rms}")

    def head(name: str, source: str, rate: float) -> Iterator[str]:
        yield from hidden(f"{name}.prefinal", source, dim, 0.5)
        source, width = f"{name}.prefinal", settings.bottleneck or dim
        if settings.bottleneck:
            linear = f"input-dim={dim} output-dim={width} max-change=1.5 orthonormal-constraint=1"
            yield from _component(f"{name}.linear", source, f"LinearComponent {linear}")
            source = f"{name}.linear"
        yield from _component(
            f"{name}.affine",
            source,
            f"NaturalGradientAffineComponent input-dim={width} output-dim={leaves} param-stddev=0 "
            f"bias-stddev=0 max-change=1.5 l2-regularize={settings.l2 / 5} learning-rate-factor={rate}",
        )

    yield from _inputs(feature_dim, settings.ivector.dim)
    yield from _component("lda", INPUT, "FixedAffineComponent matrix=lda.mat")
    last, width = "lda", feature_dim * len(INPUT_SPLICE) + settings.ivector.dim
    for n, offsets in enumerate(settings.layers, 1):
        yield from hidden(f"tdnn{n}", _splice(last, offsets), width * len(offsets))
        last, width = f"tdnn{n}", dim
    yield from head("chain", last, 1)
    yield "output-node name=output input=chain.affine objective=linear"
    yield from head("xent", last, 0.5 / XENT_WEIGHT)
    yield from _component("xent.softmax", "xent.affine", f"LogSoftmaxComponent dim={leaves}")
    yield "output-node name=output-xent input=xent.softmax objective=linear"
