//go:build !linux && !darwin

package memory

import "errors"

func share(int) ([]byte, sharedPages, error) { return nil, nil, errors.ErrUnsupported }
