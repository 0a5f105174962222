"""The code that runs in the image process. The bot process never imports it."""
