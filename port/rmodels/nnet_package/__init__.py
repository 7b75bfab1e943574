"""R's nnet package: its networks and multinomial models, read from a saved fit or trained from the seed."""
