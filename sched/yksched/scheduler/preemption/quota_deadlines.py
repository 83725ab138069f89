from yksched.scheduler.preemption.quota import deadlines as deadlines  # TEMP
from yksched.scheduler.preemption.quota import note_running_arrival as note_running_arrival  # TEMP
