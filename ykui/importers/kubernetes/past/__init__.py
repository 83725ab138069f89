"""The past that kubectl tells of: a list that has finished pods in it, or the output of a watch."""
