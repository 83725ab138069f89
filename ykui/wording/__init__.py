"""The sentences, tables and JSON that the commands and the debugger share."""
