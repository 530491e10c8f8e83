package warden

import "syscall"

const maxFDs = 1 + len(Scratch)

// Send writes one packet.
func Send(socket int, kind byte, fds ...int) error {
	for {
		if err := syscall.Sendmsg(socket, []byte{kind}, syscall.UnixRights(fds...), nil, syscall.MSG_NOSIGNAL); err != syscall.EINTR {
			return err
		}
	}
}

// Receive reads one packet. The error is EPIPE once the other end has gone.
func Receive(socket int) (kind byte, fds []int, err error) {
	data, control := make([]byte, 1), make([]byte, syscall.CmsgSpace(4*maxFDs))
	length, controlLength, flags := 0, 0, 0
	for err = syscall.EINTR; err == syscall.EINTR; {
		length, controlLength, flags, _, err = syscall.Recvmsg(socket, data, control, syscall.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return 0, nil, err
	}
	if flags&syscall.MSG_CTRUNC != 0 {
		return 0, nil, syscall.EMFILE
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlLength])
	if err != nil || length == 0 || len(messages) == 0 {
		return 0, nil, syscall.EPIPE
	}
	fds, err = syscall.ParseUnixRights(&messages[0])
	return data[0], fds, err
}
