"""The published methods, each as a function from its inputs to `Work`. docs/methods.md explains them."""
