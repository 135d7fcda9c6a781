"""The trained generator: what it reads of a search, and the network that foresees edits' gains."""
