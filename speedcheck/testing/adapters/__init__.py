"""Adapters: each one makes, meters, caches and records the calls to one kind of subject."""
