# The five tables of the NMF front-end submission to the CHiME-5 workshop (2018), on the built-in corpus.
sets: [dev, eval]
frontends: [gss, paper_degraded, paper_beamformit, paper_beamformit_nmf, paper_beamformit_rnmf_nmf, paper_mvdr,
  paper_rnmf_nmf_mvdr, paper_mvdr_rnmf_nmf, paper_wpe, paper_wpe_beamformit, paper_wpe_rnmf_beamformit]
eval_frontends: [paper_beamformit, paper_rnmf_nmf_mvdr, gss]

# The mixes have the paper's proportions. With 13 parties, the baseline mix is as large as in mini.yaml.
simulation:
  train: {parties: 13}

# The plain TDNN learns as much from one epoch in a single job as from two with averaging, in half the time.
# That epoch is 15 archives of the baseline mix. Table 4's smaller mix gets as many, so that it is not undertrained.
kaldi:
  tdnn: {epochs: 1, least_archives: 15, jobs: [1, 1], minibatch: 16, learning_rate: [0.006, 0.0002], ranks: [10, 20]}

models:
  tdnn: # Table 3
    kind: tdnn
    mix: baseline
    aligner: gmm
    clean_up: true
    frontends: [worn, gss, paper_beamformit, paper_rnmf_nmf_mvdr, paper_wpe, paper_wpe_beamformit, paper_wpe_rnmf_beamformit]
  tdnn_wpe: # Table 4, as the paper words it
    {kind: tdnn, mix: wpe_living, retrains: tdnn, aligner: gmm, clean_up: true, frontends: [paper_wpe, paper_wpe_rnmf_beamformit]}
  tdnn_wpe_joined: # Table 4, had that audio joined the baseline mix
    {kind: tdnn, mix: wpe_joined, retrains: tdnn, aligner: gmm, clean_up: true, frontends: [paper_wpe, paper_wpe_rnmf_beamformit]}
  gmm_raw: # Table 5. Its last two front ends test whether R-NMF still wins after training on arrays alone.
    {kind: gmm, mix: matched_raw, retrains: gmm, aligner: gmm, frontends: [paper_degraded, paper_beamformit, paper_rnmf_nmf_mvdr]}
  gmm_beamformit:
    {kind: gmm, mix: matched_beamformit, retrains: gmm, aligner: gmm, frontends: [paper_beamformit]}
  # Beyond the paper: the factored TDNN.
  tdnnf: {kind: tdnnf, mix: baseline, retrains: tdnn, aligner: gmm, clean_up: true, frontends: [worn, gss, paper_beamformit]}
  gmm_gss: null

mixes:
  # The paper's 61,349 worn and 38,651 array utterances, for each of the 79,980 that were transcribed.
  baseline: [&worn {device: worn, ratio: 0.77}, &array {device: array, ratio: 0.48}]
  # Its last hour of U06 is 40% of a party. A built-in party also ends in the living room.
  wpe_living: [&wpe {device: array, arrays: [U06], start: 60%, frontend: paper_wpe}]
  wpe_joined: [*worn, *array, *wpe]
  # Its 100,000 array utterances.
  matched_raw: [{device: array, ratio: 1.25}]
  matched_beamformit: [{device: array, ratio: 1.25, frontend: paper_beamformit}]

scoring:
  baseline: paper_beamformit
  published: egs/chime5/published.yaml
