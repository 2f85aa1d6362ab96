# The challenge paper's five tables, on the built-in corpus.
sets: [dev, eval]
eval_frontends: [paper_beamformit, paper_rnmf_nmf_mvdr, gss]

models:
  tdnn: # Table 3
    kind: tdnn
    mix: baseline
    aligner: gmm
    frontends: [worn, gss, paper_beamformit, paper_rnmf_nmf_mvdr, paper_wpe, paper_wpe_beamformit, paper_wpe_rnmf_beamformit]
  tdnn_wpe: # Table 4
    {kind: tdnn, mix: wpe_living, retrains: tdnn, aligner: gmm, frontends: [paper_wpe, paper_wpe_rnmf_beamformit]}
  gmm_raw: # Table 5
    {kind: gmm, mix: matched_raw, retrains: gmm, aligner: gmm, frontends: [paper_degraded]}
  gmm_beamformit:
    {kind: gmm, mix: matched_beamformit, retrains: gmm, aligner: gmm, frontends: [paper_beamformit]}
  # Beyond the paper: a control for Table 4, with as little audio but no WPE; and retraining on GSS.
  tdnn_living: {kind: tdnn, mix: raw_living, retrains: tdnn, aligner: gmm, frontends: [paper_wpe]}
  tdnn_gss: {kind: tdnn, mix: gss, retrains: tdnn, aligner: gmm, frontends: [gss]}

mixes:
  # The paper's last hour of U06, which replaces the baseline mix. A built-in party ends in the living room.
  wpe_living:
    - {device: array, arrays: [U06], start: 60%, frontend: paper_wpe}
  raw_living:
    - {device: array, arrays: [U06], start: 60%, ratio: 0.4}
  # The paper's 100,000 array utterances are 1.25 for each one transcribed.
  matched_raw:
    - {device: array, ratio: 1.25}
  matched_beamformit:
    - {device: array, ratio: 1.25, frontend: paper_beamformit}

scoring:
  baseline: paper_beamformit
  published: egs/chime5/published.yaml
