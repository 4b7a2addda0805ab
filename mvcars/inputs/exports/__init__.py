"""What quantification programs write. Each has a file in programs/, and `Export` explains its keys."""
