"""Run a user's R or Python, in a process of its own and with no harm to their files."""
