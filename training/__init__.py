"""Remake the trained generator's weights. docs/dtergens.md says how, and from what."""
