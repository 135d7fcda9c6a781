"""Graphs of which variables interact, and how they are learnt."""
