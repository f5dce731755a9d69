"""From a plan to arms, a schedule and a journal of trials."""
