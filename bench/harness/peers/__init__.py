"""The peers' side of each row. `harness.job` calls one function, in a process and a folder of its own.

A function imports what only it needs before its clock starts, and returns what `harness.clock.fastest` does.
"""
