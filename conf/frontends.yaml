# Named front ends. One can stand wherever a step can: --frontends paper_wpe,paper_wpe+gss
# Those named paper_ are the rows of the challenge paper's Table 1, at its settings, and their parts.

paper_degraded:
  help: One channel, as recorded.
  chain: raw

paper_beamformit:
  help: The challenge's baseline, at the settings of Kaldi's recipe.
  chain: beamformit

paper_wpe:
  help: WPE with a 32 ms window, an 8 ms hop, 10 taps and a delay of 3.
  chain: wpe
  set:
    wpe: {window_ms: 32, hop_ms: 8, taps: 10, delay: 3}

paper_mvdr:
  help: MVDR from the silence of each 2 minutes, steered by BeamformIt's delays.
  chain: mvdr

paper_nmf:
  help: Denoising with 100 speech and 100 noise bases for each 2 minutes, resynthesised from the bases.
  chain: nmf
  set:
    nmf:
      <<: &resynthesis
        window: hamming
        hop_ms: 32
        speech_rank: 100
        iterations: 30
        output: resynthesis
        smoothing_ms: 0
        exponent: 1
        floor: 0
        ceiling: null
      block_s: 120
      noise_rank: 100
      speech_cost: 0

paper_rnmf:
  help: Dereverberation for each 10 s, resynthesised from the bases.
  chain: rnmf
  set:
    rnmf: {<<: *resynthesis, block_s: 10, t60: 0.5, deconvolutions: 20, coupling: 1, early_ms: 0}

paper_rnmf_nmf:
  help: Both at once, for each 2 minutes.
  chain: rnmf_nmf
  set:
    rnmf_nmf:
      <<: *resynthesis
      block_s: 120
      noise_rank: 100
      speech_cost: 0
      t60: 0.5
      deconvolutions: 20
      coupling: 1
      early_ms: 0

paper_beamformit_nmf: {help: Beamformit+NMF., chain: paper_beamformit+paper_nmf}
paper_beamformit_rnmf_nmf: {help: Beamformit+R-NMF+NMF., chain: paper_beamformit+paper_rnmf_nmf}
paper_rnmf_nmf_mvdr: {help: R-NMF+NMF on each channel; then MVDR., chain: paper_rnmf_nmf+paper_mvdr}
paper_mvdr_rnmf_nmf: {help: MVDR+R-NMF+NMF., chain: paper_mvdr+paper_rnmf_nmf}
paper_wpe_beamformit: {help: WPE+Beamformit., chain: paper_wpe+paper_beamformit}
paper_wpe_rnmf_beamformit: {help: WPE+R-NMF+Beamformit., chain: paper_wpe+paper_rnmf+paper_beamformit}
