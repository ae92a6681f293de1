"""Test times from source code."""
