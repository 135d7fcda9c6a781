"""Are the findings true, and are the true ones found?"""
