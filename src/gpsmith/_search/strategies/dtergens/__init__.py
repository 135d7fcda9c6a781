"""DTERGENS (Hoang and Kingsford 2020). docs/dtergens.md gives the method and our repairs."""
