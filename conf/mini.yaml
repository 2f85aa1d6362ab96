# The default run: every front end on the built-in corpus. Other configs start from this one.
extends: small_models.yaml
sets: auto # dev, or eval in a corpus that has no dev
frontends:
  - raw
  - wpe
  - beamformit
  - wpe+beamformit
  - mvdr
  - beamformit+rnmf_nmf
  - gss
  # The ten rows of Table 1 of the NMF front-end submission to the CHiME-5 workshop, 2018.
  - paper_degraded
  - paper_beamformit
  - paper_beamformit_nmf
  - paper_beamformit_rnmf_nmf
  - paper_mvdr
  - paper_rnmf_nmf_mvdr
  - paper_mvdr_rnmf_nmf
  - paper_wpe
  - paper_wpe_beamformit
  - paper_wpe_rnmf_beamformit

models:
  gmm: {kind: gmm, mix: baseline}
  gmm_gss: {kind: gmm, mix: gss, retrains: gmm, aligner: gmm, frontends: [gss]}

mixes:
  baseline:
    - {device: worn, ratio: 1}
    - {device: array, ratio: 1}
  gss:
    - {device: array, ratio: 1, frontend: gss}

scoring:
  baseline: beamformit
