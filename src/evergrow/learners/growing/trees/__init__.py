"""Layers of symmetric trees: features, bins and boosting."""
