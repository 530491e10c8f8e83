package warden

import "golang.org/x/sys/unix"

const maxFDs = 1 + len(Scratch)

// Send writes one packet.
func Send(socket int, kind byte, fds ...int) error {
	for {
		if err := unix.Sendmsg(socket, []byte{kind}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL); err != unix.EINTR {
			return err
		}
	}
}

// Receive reads one packet. The error is EPIPE once the other end has gone.
func Receive(socket int) (kind byte, fds []int, err error) {
	data, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4*maxFDs))
	length, controlLength, flags := 0, 0, 0
	for err = unix.EINTR; err == unix.EINTR; {
		length, controlLength, flags, _, err = unix.Recvmsg(socket, data, control, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return 0, nil, err
	}
	if flags&unix.MSG_CTRUNC != 0 {
		return 0, nil, unix.EMFILE
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLength])
	if err != nil || length == 0 || len(messages) == 0 {
		return 0, nil, unix.EPIPE
	}
	fds, err = unix.ParseUnixRights(&messages[0])
	return data[0], fds, err
}
