# The two networks that conf/tables.yaml has trained in the current folder, on new parties. Run it with --workdir.
sets: [dev, eval]
worn: false
frontends: [paper_beamformit, gss]
scoring: {baseline: paper_beamformit}
simulation: {seed: 1, train: {parties: 0}, dev: {parties: 1}, eval: {parties: 8}}
models:
  gmm: null
  gmm_gss: null
  tdnn:
    kind: external
    external: {folder: exp/models/tdnn/final, extractor: exp/models/tdnn/final/extractor}
  tdnnf:
    kind: external
    external: {folder: exp/models/tdnnf/final, extractor: exp/models/tdnnf/final/extractor}
    retrains: tdnn
