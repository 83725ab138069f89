from yksched.scheduler.caches.retries import ROUND as ROUND  # TEMP
from yksched.scheduler.caches.retries import Round as Round  # TEMP
from yksched.scheduler.caches.retries import pass_futile_retries as pass_futile_retries  # TEMP
