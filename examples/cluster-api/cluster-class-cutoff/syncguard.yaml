clusterClasses:
  - namespace: platform
    allowedNamespaces:
      list: [team-a]
