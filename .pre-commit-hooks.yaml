- id: studyplan-check
  name: studyplan check
  description: Looks for pitfalls in analysis plans.
  entry: studyplan check
  language: python
  files: (^|/)[^/]*plan[^/]*\.ya?ml$
  exclude: (^|/)plan\.resolved\.yaml$
  require_serial: true
