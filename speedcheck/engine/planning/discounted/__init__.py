"""Certified bounds on the optimal discounted value over an infinite horizon."""
