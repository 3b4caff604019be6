"""The routes, which supply a statement with symbols, generated cases or enumerated cases."""
