"""Painting a clip without flicker."""
