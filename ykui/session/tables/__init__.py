"""The tables: a record for each kind of row, its columns, and paging. Both kinds of feed fill them."""
