"""Tumour models in a project: their snapshots, training, heatmaps and proposed outlines."""
