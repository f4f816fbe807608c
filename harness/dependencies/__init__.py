"""What a job reads besides its code and puzzles: recording it, and detecting a change."""
