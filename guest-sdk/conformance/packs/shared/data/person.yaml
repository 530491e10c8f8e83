name: Ada
sizes: [1, 2]
