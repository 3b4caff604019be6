"""Routes, machines and helper functions for the claims of the thesis."""
