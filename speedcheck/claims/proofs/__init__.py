"""The proofs for every size that the built-in claims attach. See docs/internals/proofs.md."""
