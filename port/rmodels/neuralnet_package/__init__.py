"""R's neuralnet package: reading a saved fit, and training one as it does."""
