"""Frozen benchmark cases that tell whether an AI pipeline really got better."""

__version__ = "0.1.0"
