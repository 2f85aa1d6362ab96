# Model sizes for a corpus with up to 5 hours of training speech. A larger one skips this file, and gets Kaldi's.
extends: null
kaldi:
  lang: {vocabulary: training, word_positions: false}
  gmm:
    leaves: [300, 400, 500]
    gaussians: [500, 2000, 3000, 4000]
    iterations: [16, 10, 10, 10]
    realignments: 1
    mono_utterances: 600
  tdnn:
    layers: [[0], [-1, 0, 1], [-1, 0, 1], [-3, 0, 3], [-3, 0, 3], [-6, -3, 0]]
    dim: 192
    bottleneck: 0
    l2: 0.02
    leaves: 300
    lattice_beam: 0
    phone_lm_states: 0
    epochs: 2
    learning_rate: [0.004, 0.0004]
    jobs: [1, 2]
    frames_per_job: 250000
    minibatch: 32
    ivector: {dim: 20, gaussians: 32, iterations: 4, share: 0.3}
  tdnnf:
    strides: [1, 1, 3, 3, 3]
    dim: 384
    bottleneck: 64
    prefinal: 128
    l2: 0.03
    leaves: 300
    lattice_beam: 0
    phone_lm_states: 0
    epochs: 2
    learning_rate: [0.004, 0.0001]
    jobs: [1, 2]
    frames_per_job: 250000
    minibatch: 16
    ranks: [10, 20]
    ivector: {dim: 20, gaussians: 32, iterations: 4, share: 0.3}
  clean_up: {beam: 12, max_active: 300}
  decode:
    first_pass: {beam: 8, lattice_beam: 2, max_active: 60}
    gmm: {beam: 11, lattice_beam: 3, max_active: 250}
    tdnn: {beam: 12, lattice_beam: 4, max_active: 600}
    lm_weights: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
scoring:
  seed_spread: 3.6 # the most that a row's difference from the baseline moved, over five trainings of the default run
