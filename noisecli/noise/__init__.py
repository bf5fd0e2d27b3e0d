"""The mathematics of label noise. Nothing here reads a file or trains a network."""
