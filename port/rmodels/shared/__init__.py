"""What the packages share: the parts of a fit, its inputs and preprocessing, and the checks on it."""
