"""Symbolic terms, and the queries that z3 and cvc5 decide."""
