"""What `show` returns: one kind of Report for each kind of thing that it is given."""
