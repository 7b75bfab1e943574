"""Find the table inside a text file: its separator, title, header and totals, and then its cells."""
