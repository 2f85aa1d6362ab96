# The default run, with the lexicon, model sizes and beams of Kaldi's CHiME-5 recipe.
kaldi: null
