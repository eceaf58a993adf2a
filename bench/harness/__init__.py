"""Times each feature of godali beside its peers, for `make bench`. docs/benchmarks.md describes the method."""
