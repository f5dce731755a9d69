"""The systems under test, and the processes that they run in."""
