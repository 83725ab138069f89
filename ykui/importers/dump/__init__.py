"""YuniKorn's state dump, and the REST replies that hold the same records."""
