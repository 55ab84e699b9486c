"""Attention, caches and search, shared by every agent.

Shapes: N real tokens of a batch, B sequences, L the longest, D model width, H heads, V vocabulary.
"""
