"""Renders the one result model: terminal, JSON, JUnit, GitHub, HTML."""
