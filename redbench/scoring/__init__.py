"""From trials to separate records, gates and comparisons."""
