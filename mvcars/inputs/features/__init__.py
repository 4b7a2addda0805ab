"""What is known of each row: its names, its status, its parents and its facts."""
