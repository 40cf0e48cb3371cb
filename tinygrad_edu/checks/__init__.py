"""Checks of your work: is this gradient right, and why does this network not learn?"""
