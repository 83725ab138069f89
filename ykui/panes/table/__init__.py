"""What the panes that are tables share: columns, paging and the widget."""
