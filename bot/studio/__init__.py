"""What members can do, and the rules that they do it by. Nothing here knows of Discord."""
