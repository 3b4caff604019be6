"""Conversion between Gymnasium environments and those of the model."""

from importlib.util import find_spec

if find_spec("gymnasium") is None:
    raise ImportError("this module requires the gymnasium extra: pip install 'gymnasium>=1.4'")

from speedcheck.formats.gymnasium.exporter import to_gymnasium
from speedcheck.formats.gymnasium.importer import from_gymnasium

__all__ = ["from_gymnasium", "to_gymnasium"]
