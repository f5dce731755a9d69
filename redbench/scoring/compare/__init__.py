"""Two arms, runs or measurements against each other."""
