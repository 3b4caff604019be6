"""Hints at the likely cause of a violation. They are computed afterwards, and affect no verdict.

Each module has a function `diagnose_...(subject, law_name, violation)` that returns the hint, or
an empty string. It may also replace the violation's calls with a shorter reproduction.
"""
