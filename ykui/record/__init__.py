"""`ykui record`: polls a running YuniKorn for days, and keeps what it sees in a .ykr file."""
