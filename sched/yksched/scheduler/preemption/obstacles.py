from yksched.scheduler.preemption.search import Obstacle as Obstacle  # TEMP
