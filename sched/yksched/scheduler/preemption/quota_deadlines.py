from yksched.scheduler.preemption.quota import deadlines as deadlines  # TEMP
