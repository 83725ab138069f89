"""From what people have (state dumps, manifests) to a scenario."""
