"""Users' rows: the schema of their columns, their encoding, and missing inputs."""
