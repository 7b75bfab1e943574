"""caret: a saved `train` object around any supported model, and `train` itself for the networks."""
