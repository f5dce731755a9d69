"""Kinds of work, each behind the one Task class."""
