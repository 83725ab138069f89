"""What all panes are built from: the request, the widget, colours and small drawings."""
