"""Training data: the outputs of random BitTape programs."""
