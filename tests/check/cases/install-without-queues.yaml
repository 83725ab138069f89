embedAdmissionController: true
yunikornDefaults: {}
resources:
  requests: {cpu: 300m, memory: 768Mi}
