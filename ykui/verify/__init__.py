"""`ykui verify`: comparing decisions with golden traces."""
