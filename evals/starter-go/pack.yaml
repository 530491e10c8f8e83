name: starter-go
description: A first pack in Go
