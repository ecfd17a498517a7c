"""Tokens, explanations and training steps, drawn for a terminal, a notebook and the web page."""
