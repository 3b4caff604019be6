"""The command line. It parses arguments and prints results; the library does the work."""

from speedcheck.cli.app import main

__all__ = ["main"]
