"""Anthony Cassandra's file format for POMDPs and MDPs."""

from speedcheck.formats.pomdp.parser import load_pomdp, parse_pomdp

__all__ = ["load_pomdp", "parse_pomdp"]
