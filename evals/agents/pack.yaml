name: agents
version: 1.0.0
description: Checks the example agents in this folder, which take notes
