"""Finding the entities and relations that a text states."""
