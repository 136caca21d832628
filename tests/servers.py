"""Loopback servers for the tests."""
