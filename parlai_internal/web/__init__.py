"""The HTTP side: what every server shares, and one folder for each server."""
