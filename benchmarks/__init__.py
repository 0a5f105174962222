"""Timings, and the pictures in the docs. Run each as a module from the top of a checkout."""
