"""Culvert's own API: its parser, the bindable subset, and the conventions of its headers."""
