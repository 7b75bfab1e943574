"""From a table's typed columns to a design matrix and a target."""
