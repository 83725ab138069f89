from ykui.kubernetes.requests import read_needs as read_needs  # TEMP
