"""Servers, sample data and independent readers. A test imports the fixtures that it uses."""
