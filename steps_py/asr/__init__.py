"""Speech recognisers: the models that Kaldi trains, and pretrained ones."""
