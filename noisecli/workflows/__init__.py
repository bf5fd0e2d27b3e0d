"""One function for each command. They join the other packages, report through a listener, and never print."""
