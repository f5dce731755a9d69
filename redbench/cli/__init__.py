"""One thin module for each verb."""
