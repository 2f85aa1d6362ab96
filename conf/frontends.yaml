# Named front ends. One can stand wherever a step can: --frontends paper_wpe,paper_wpe+gss
# The ten named paper_ are the rows of Table 1 of the NMF front-end submission to the CHiME-5 workshop, 2018,
# at its settings.
# Like pb_chime5, they take every channel as it is, faulty or with a DC offset, as the published systems did.

paper_degraded:
  help: One channel, as recorded.
  chain: raw

paper_beamformit:
  help: The challenge's baseline, at the settings of Kaldi's recipe.
  chain: beamformit
  set:
    beamformit: {faulty_channels: keep, dc_offset: keep}

paper_beamformit_nmf:
  help: Then denoising, with 100 speech and 100 noise bases for each 2 minutes.
  chain: paper_beamformit+nmf
  set:
    nmf: &nmf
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
        dc_offset: keep
      block_s: 120
      noise_rank: 100
      speech_cost: 0

paper_beamformit_rnmf_nmf:
  help: The same, with dereverberation.
  chain: paper_beamformit+rnmf_nmf
  set:
    rnmf_nmf: &rnmf_nmf
      <<: [*nmf, &decay {t60: 0.5, deconvolutions: 20, coupling: 1, early_ms: 0}]

paper_mvdr:
  help: MVDR from the silence of each 2 minutes, steered by BeamformIt's delays.
  chain: mvdr
  set:
    mvdr: {window_ms: 64, hop_ms: 32, window: hamming, block_s: 120, refinements: 0, speech_share: 0, loading: 1.0e-6, faulty_channels: keep, dc_offset: keep}

paper_rnmf_nmf_mvdr:
  help: R-NMF+NMF on each channel, then MVDR.
  chain: rnmf_nmf+paper_mvdr
  set: {rnmf_nmf: *rnmf_nmf}

paper_mvdr_rnmf_nmf:
  help: MVDR, then R-NMF+NMF.
  chain: paper_mvdr+rnmf_nmf
  set: {rnmf_nmf: *rnmf_nmf}

paper_wpe:
  help: WPE with a 32 ms window, an 8 ms hop, 10 taps and a delay of 3.
  chain: wpe
  set:
    wpe: {window_ms: 32, hop_ms: 8, taps: 10, delay: 3, faulty_channels: keep}

paper_wpe_beamformit:
  help: WPE, then delay-and-sum.
  chain: paper_wpe+paper_beamformit

paper_wpe_rnmf_beamformit:
  help: The same, with R-NMF on each 10 s of each channel between them.
  chain: paper_wpe+rnmf+paper_beamformit
  set:
    rnmf: {<<: [*resynthesis, *decay], block_s: 10}

pb_chime5:
  help: Guided source separation as pb_chime5 does it, for each utterance with 15 s of context.
  chain: gss
  set:
    gss: {window_ms: 64, hop_ms: 16, window: blackman, block_s: 0, context_s: 15, wpe_taps: 10, wpe_delay: 2, wpe_iterations: 3, mixture: static, iterations: 20, beam_context_s: 0, compression: 0, loading: 1.0e-10, post_filter: false, talker_floor: 1, noise_floor: 1, faulty_channels: keep, dc_offset: keep}
