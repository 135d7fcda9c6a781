"""The structs of saved models, and the migrations between their versions."""
