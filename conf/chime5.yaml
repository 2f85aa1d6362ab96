# The same tables on the real corpus, at the sizes of Kaldi's recipe. The TDNNs need a GPU.
extends: tables.yaml
kaldi: null # back to the full-size defaults
simulation: null
# Beside the paper's rows, the steps at their own settings.
frontends: [raw, wpe, beamformit, wpe+beamformit, mvdr, beamformit+rnmf_nmf, gss,
  paper_degraded, paper_beamformit, paper_beamformit_nmf, paper_beamformit_rnmf_nmf, paper_mvdr,
  paper_rnmf_nmf_mvdr, paper_mvdr_rnmf_nmf, paper_wpe, paper_wpe_beamformit, paper_wpe_rnmf_beamformit]

models:
  gmm_raw: {aligner: null}
  gmm_beamformit: {aligner: null}

mixes:
  # Kaldi's baseline: both worn channels, and 100,000 array utterances.
  baseline:
    - &worn {device: worn}
    - &array {device: array, arrays: [U01, U02, U04, U05, U06], count: 100000}
  # The baseline as the paper describes it: --set models.gmm.mix=paper_baseline --set models.tdnn.mix=paper_baseline
  paper_baseline:
    - {device: worn, count: 61349}
    - {device: array, arrays: [U01, U02, U04, U05, U06], count: 38651}
  wpe_living:
    - &wpe {device: array, arrays: [U06], start: -3600, frontend: paper_wpe}
  wpe_joined: [*worn, *array, *wpe]
  matched_raw:
    - {device: array, arrays: [U01, U02, U04, U05, U06], count: 100000}
  matched_beamformit:
    - {device: array, arrays: [U01, U02, U04, U05, U06], count: 100000, frontend: paper_beamformit}
