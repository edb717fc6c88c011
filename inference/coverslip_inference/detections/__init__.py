"""Mitosis models in a project: their labels, training, detection layers and counts."""
