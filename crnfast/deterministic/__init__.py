"""Deterministic engines: time courses, steady states and surrogates."""
