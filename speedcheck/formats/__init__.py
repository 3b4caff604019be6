"""Readers for input files and objects, and number formatting for output files."""
