# Tables 1 to 5 of a challenge entry (single-array track), and the system of ours that stands for each row.
# Every `wer` here is the paper's, measured on the real corpus. None is ours.
paper: the NMF front-end submission to the CHiME-5 workshop, 2018
measured_on: real CHiME-5 audio
tables:
  - title: "Table 1: the baseline GMM on dev"
    model: gmm
    baseline: [gmm, paper_beamformit]
    rows:
      - {name: Degraded (single channel), frontend: paper_degraded, wer: "92.18"}
      - {name: BeamformIt, frontend: paper_beamformit, wer: "91.33"}
      - {name: BeamformIt+NMF, frontend: paper_beamformit_nmf, wer: "93.94"}
      - {name: BeamformIt+R-NMF+NMF, frontend: paper_beamformit_rnmf_nmf, wer: "95.51"}
      - {name: MVDR, frontend: paper_mvdr, wer: "94.68"}
      - {name: R-NMF+NMF+MVDR, frontend: paper_rnmf_nmf_mvdr, wer: "95.56"}
      - {name: MVDR+R-NMF+NMF, frontend: paper_mvdr_rnmf_nmf, wer: "94.80"}
      - {name: WPE, frontend: paper_wpe, wer: "92.01"}
      - {name: WPE+BeamformIt, frontend: paper_wpe_beamformit, wer: "94.49"}
      - {name: WPE+R-NMF+BeamformIt, frontend: paper_wpe_rnmf_beamformit, wer: "97.22"}

  - title: "Table 2: R-NMF+NMF+MVDR under the baseline GMM, by session and room"
    model: gmm
    baseline: [gmm, paper_beamformit]
    rows:
      - {name: dev S02 kitchen, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S02, room: kitchen, wer: "97.58"}
      - {name: dev S02 dining, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S02, room: dining, wer: "96.47"}
      - {name: dev S02 living, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S02, room: living, wer: "94.56"}
      - {name: dev S09 kitchen, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S09, room: kitchen, wer: "94.77"}
      - {name: dev S09 dining, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S09, room: dining, wer: "95.30"}
      - {name: dev S09 living, frontend: paper_rnmf_nmf_mvdr, set: dev, party: S09, room: living, wer: "94.43"}
      - {name: dev overall, frontend: paper_rnmf_nmf_mvdr, set: dev, wer: "95.56"}
      - {name: eval S01 kitchen, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S01, room: kitchen, wer: "97.06"}
      - {name: eval S01 dining, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S01, room: dining, wer: "91.45"}
      - {name: eval S01 living, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S01, room: living, wer: "108.24"}
      - {name: eval S21 kitchen, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S21, room: kitchen, wer: "96.82"}
      - {name: eval S21 dining, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S21, room: dining, wer: "94.30"}
      - {name: eval S21 living, frontend: paper_rnmf_nmf_mvdr, set: eval, party: S21, room: living, wer: "99.49"}
      - {name: eval overall, frontend: paper_rnmf_nmf_mvdr, set: eval, wer: "97.36"}

  - title: "Table 3: the baseline TDNN on dev"
    model: tdnn
    baseline: [tdnn, paper_beamformit]
    rows:
      - {name: BeamformIt, frontend: paper_beamformit, wer: "81.1"}
      - {name: R-NMF+NMF+MVDR, frontend: paper_rnmf_nmf_mvdr, wer: "92.85"}
      - {name: WPE, frontend: paper_wpe, wer: "83.49"}
      - {name: WPE+BeamformIt, frontend: paper_wpe_beamformit, wer: "86.49"}
      - {name: WPE+R-NMF+BeamformIt, frontend: paper_wpe_rnmf_beamformit, wer: "84.67"}

  - title: "Table 4: the TDNN trained on WPE output, on dev"
    model: tdnn_wpe
    baseline: [tdnn, paper_beamformit]
    rows:
      - {name: WPE, frontend: paper_wpe, wer: "80.16"}
      - {name: WPE+R-NMF+BeamformIt, frontend: paper_wpe_rnmf_beamformit, wer: "81.23"}

  - title: "Table 5: GMMs trained and tested through the same front end, on dev"
    model: gmm_raw
    baseline: [gmm, paper_beamformit]
    rows:
      - {name: Degraded (single channel), frontend: paper_degraded, wer: "93.00"}
      - {name: BeamformIt, frontend: paper_beamformit, model: gmm_beamformit, wer: "92.14"}
