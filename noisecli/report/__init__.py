"""The files that commands leave behind."""
