"""The `endiff` command. Commands import the engine when they run, so that `--help` stays quick."""
