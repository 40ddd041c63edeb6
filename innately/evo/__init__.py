"""Nakisa and Plunkett's study: evolving the learning rules of networks that hear speech."""
