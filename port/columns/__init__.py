"""What a table's columns mean, as people type them: names, levels, numbers and dates."""
