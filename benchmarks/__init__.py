"""Timings. Run each as a module from the top of a checkout, on an idle machine."""
