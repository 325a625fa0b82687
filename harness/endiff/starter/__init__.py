"""`endiff init`: a first endiff.yaml, from what a folder holds and what its CMake configures."""
