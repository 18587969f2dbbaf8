"""Enzyme numbers and protein families, against BLASTp and DIAMOND."""
