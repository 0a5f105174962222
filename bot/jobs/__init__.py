"""Jobs: the queue, its rules, and the loop that feeds the engines. Nothing here knows of Discord."""
