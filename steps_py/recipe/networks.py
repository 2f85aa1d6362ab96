"""Training the networks of one stage at the same time.

How many jobs a network has in a round is part of its method, and can be fewer than there are cores.
"""

from steps_py.asr.kaldi.gpu import count_gpus
from steps_py.asr.kaldi.tdnn import tdnn_features
from steps_py.recipe.pipeline import Pipeline
from steps_py.recipe.target import provide_all


def train_side_by_side(pipeline: Pipeline, stage: str) -> None:
    """Bring each network as far as its last phase, and then run those phases together."""
    run = pipeline.run
    networks = {
        name: target
        for name, target in pipeline.models.items()
        if target.stage == stage and run.models[name].is_network
    }
    if len(networks) < 2 or count_gpus():  # one network's jobs fill a GPU
        return
    provide_all([needed for target in networks.values() for needed in target.inputs], stage)
    last_phases = {}
    for name, target in networks.items():
        *earlier, last = target.artefact.parts
        if target.artefact.found() or last.key in last_phases:  # an equal network is copied
            continue
        for phase in earlier:
            phase.build()
        # Networks may share features. If these were deleted after the earlier phases, they are made here.
        _, features = tdnn_features(pipeline.training(name), run.recipe.kaldi.network(run.models[name].kind))
        features.compute(run.runner)
        last_phases[last.key] = last.build
    run.runner.side_by_side(list(last_phases.values()))
