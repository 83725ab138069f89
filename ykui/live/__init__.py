"""The client of a running YuniKorn. It only ever reads."""
