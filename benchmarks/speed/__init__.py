"""Times beside peers, in one run. Run nothing else meanwhile."""
