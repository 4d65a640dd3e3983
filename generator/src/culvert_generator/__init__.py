"""Turns NVIDIA's headers into an API description and checked C wrappers.

The stages are `parse` (one release's headers to a snapshot), `merge` (snapshots to a history),
`annotate` (a history and a library's TOML file to its description), `emit` (descriptions to C)
and `bind` (descriptions to Python and Rust). `own` parses Culvert's own headers.
"""
