"""Choosing on one fold of a development suite, and checking the choice once on the other."""
