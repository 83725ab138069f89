from yksched.explain.blockers import pending_by_reason as pending_by_reason  # TEMP
