"""The line that shows where the run stands, with its preemptions, rejections and divergence."""
