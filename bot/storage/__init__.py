"""The data folder: a SQLite database, and image files that its rows refer to."""
