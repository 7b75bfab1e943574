"""Say whether two values agree, and if they do not, where the code parts and why."""
