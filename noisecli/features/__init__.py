"""From a Dataset's columns to one array that a model can take."""
