"""One update of the weights: the loss, its gradients, the optimiser, and several processes."""
