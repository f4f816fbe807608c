"""The backends, which turn requests into replies: on a server, or in this process."""
