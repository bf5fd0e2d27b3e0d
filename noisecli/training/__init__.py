"""Losses, networks, stopping rules, and the one engine that runs them."""
