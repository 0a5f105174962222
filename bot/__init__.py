"""Impasto's Discord bot and command line."""
