"""Homework that sets and marks itself."""
