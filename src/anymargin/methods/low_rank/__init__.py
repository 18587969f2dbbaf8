"""Any kernel approximated through landmarks, for the methods that can work on its features."""
