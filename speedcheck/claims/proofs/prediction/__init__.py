"""The proofs about priors and prediction. See docs/internals/proofs.md."""
