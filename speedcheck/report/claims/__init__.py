"""The results of claims, as terminal tables, JSON records and SMT-LIB files."""
