"""Executors, which run laws in a worker process or on a thread, so that they can be stopped."""
