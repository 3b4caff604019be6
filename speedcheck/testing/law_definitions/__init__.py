"""The laws: plain functions of an adapter, listed once for each kind of subject."""
