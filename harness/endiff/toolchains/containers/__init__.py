"""The Docker runtime. Importing it imports the Docker SDK, so only a run that asks for it does."""
