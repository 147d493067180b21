"""Programmatic tool calling: run a model's TypeScript against your Python functions."""
