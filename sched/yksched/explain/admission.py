from yksched.explain.apps import other_queue_of as other_queue_of  # TEMP
from yksched.explain.apps import rejection_of as rejection_of  # TEMP
