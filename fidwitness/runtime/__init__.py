"""What a command holds while it runs, which loading and examining share."""
