"""The three passes of a scheduling cycle, and the checks that they share."""
