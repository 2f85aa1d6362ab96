"""Training the models of one stage at the same time.

How many jobs a model has at a time is part of its method, and can be fewer than there are cores.
"""

from steps_py.asr.kaldi.gmm import gmm_features
from steps_py.asr.kaldi.gpu import count_gpus
from steps_py.asr.kaldi.tdnn import tdnn_features
from steps_py.recipe.pipeline import Pipeline
from steps_py.recipe.target import provide_all


def train_side_by_side(pipeline: Pipeline, stage: str) -> None:
    """Make in turn what models may have in common, and then train them together."""
    run = pipeline.run
    models = {name: target for name, target in pipeline.models.items() if target.stage == stage}
    networks = {name for name in models if run.models[name].is_network}
    if len(models) < 2 or (networks and count_gpus()):  # one network's jobs fill a GPU
        return
    provide_all([needed for target in models.values() for needed in target.inputs], stage)
    slowest_first = sorted(models, key=lambda name: name not in networks)
    tasks = {}
    for name in slowest_first:
        target = models[name]
        if target.artefact.found() or target.artefact.key in tasks:  # an equal model is copied
            continue
        training = pipeline.training(name)
        if name in networks:
            *earlier, own = target.artefact.parts
            for phase in earlier:
                phase.build()
            _, features = tdnn_features(training, run.recipe.kaldi.network(run.models[name].kind))
        else:
            own, features = target.artefact, gmm_features(training)
        features.compute(run.runner)  # or two tasks might both begin to make them
        tasks[target.artefact.key] = own.build
    run.runner.side_by_side(list(tasks.values()))
