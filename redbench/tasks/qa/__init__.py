"""The qa task: answer a question, or decline one that cannot be answered."""
