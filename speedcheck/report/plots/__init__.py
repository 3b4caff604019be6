"""Figures. Each function `plot_NAME(data, ax=None)` draws one kind of data. No display is needed.

The data is computed by a separate function. For the figures of `speedcheck plot`, `registry` pairs
the two functions by name, and the data implements `style.PlotData`, so it can be saved as CSV.
"""
