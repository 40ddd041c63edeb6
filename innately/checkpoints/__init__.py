"""Run folders: what they hold, and how it survives a crash."""
