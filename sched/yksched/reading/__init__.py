"""Reading YAML into values that know their line, so that an error can name the place."""
