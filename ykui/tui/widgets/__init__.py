"""What the panes are made of: colours, lines of text, small charts, the base classes and the table."""
