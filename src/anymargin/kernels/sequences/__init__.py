"""Kernels on strings, DNA and proteins."""
