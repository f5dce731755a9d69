"""Importers of labelled data, and readers of stored answers."""
