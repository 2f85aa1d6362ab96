"""Delay-and-sum and MVDR, which are both steered by BeamformIt's delays."""
