"""A series as a sum of named parts, each with a prior that suits forecasting.

`parts` lists them, `search` chooses among them, `rolling` weighs the finalists by how they would
have forecast the latest rows, and `lessons` carries what a few series showed over to many.
"""
