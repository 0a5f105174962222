"""Reading and writing animations and videos, a frame at a time and without torch."""
