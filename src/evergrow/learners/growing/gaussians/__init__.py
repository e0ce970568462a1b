"""Layers of Gaussian neurons: the metric, the choice of neurons, and their weights."""
