"""Finding the right documents, files or symbols in a frozen corpus."""
