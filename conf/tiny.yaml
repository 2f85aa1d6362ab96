# Every stage, in about a minute, as a check of the installation. Its error rates mean nothing.
simulation:
  train: {parties: 2, seconds: 60}
  dev: {parties: 1, seconds: 24}
  eval: {parties: 1, seconds: 24}
sets: [dev, eval]
keep_cache: true
frontends: [raw, wpe+beamformit, gss]

models:
  tdnn: {kind: tdnn, mix: baseline, aligner: gmm, frontends: [worn, gss]}

kaldi:
  lang: {vocabulary: training, word_positions: false}
  gmm: {leaves: [100, 100, 100], gaussians: [200, 200, 200, 200], iterations: [8, 3, 3, 3], realignments: 1}
  tdnn:
    layers: [[0], [-1, 0, 1], [-3, 0, 3]]
    <<: &network
      dim: 64
      bottleneck: 32
      leaves: 80
      phone_lm_states: 0
      speeds: [0.9, 1.1]
      epochs: 1
      learning_rate: [0.004, 0.001]
      jobs: [1, 2]
      frames_per_job: 20000
      minibatch: 8
      ivector: {dim: 4, gaussians: 8, iterations: 2, share: 0.5}
  tdnnf: {<<: *network, strides: [1, 3], prefinal: 32}

scoring:
  baseline: raw
  examples: 1
