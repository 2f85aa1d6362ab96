"""Simulated dinner parties, written in CHiME-5's layout."""

from steps_py.corpus.simulate.build import simulate
from steps_py.corpus.simulate.settings import SetSettings, SimulationSettings

__all__ = ["SetSettings", "SimulationSettings", "simulate"]
