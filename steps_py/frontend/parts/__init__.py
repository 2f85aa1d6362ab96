"""What the built-in steps are made of, between `dsp` and the steps themselves."""
