# Table 1 on recorded speech in measured rooms. Run it from the folder of reference data, with --workdir.
frontends: [paper_degraded, paper_beamformit, paper_beamformit_nmf, paper_beamformit_rnmf_nmf, paper_mvdr,
  paper_rnmf_nmf_mvdr, paper_mvdr_rnmf_nmf, paper_wpe, paper_wpe_beamformit, paper_wpe_rnmf_beamformit]
models: {gmm_gss: null}
scoring: {baseline: paper_beamformit}
simulation:
  train: {parties: 3, seconds: 400}
  dev: {parties: 2, seconds: 200}
  eval: {parties: 0}
  speech: speech
  rooms: 1
  measured_rooms:
    - {responses: [office_rirs/*.flac], arrays: [[5, 6, 7, 8]]}
    - {responses: [rirs*/*Room2*.wav], arrays: [[1, 3, 5, 7]]}
  steady_noise: noise/running_tap.flac
  clatter: noise/doing_the_dishes.flac
