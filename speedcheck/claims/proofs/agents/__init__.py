"""Proofs about agents, for every finite lifetime, discount and number of actions and percepts."""
