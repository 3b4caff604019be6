"""Constructions that refute printed statements of the thesis."""
