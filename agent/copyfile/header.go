package copyfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

const (
	format        = 1
	maxLabelBytes = 1 << 16
)

var magic = [4]byte{'S', 'B', 'C', 'P'}

// header begins a file. All that changes of it lies in one sector, which a disk writes whole or not at all.
type header struct {
	Magic  [4]byte
	Format uint32
	// Sum is the CRC-32 of the header, with 0 here, and the label.
	Sum, LabelBytes uint32
	// Fence is the least epoch that may write.
	Fence uint64
	// End is written only once the frames up to it are on disk. So a bad frame before it is damage, and one after it a
	// write that never finished.
	End  int64
	Last Position
	// CompactedEnd is where the file ended when it was last written whole.
	CompactedEnd int64
}

var headerBytes = int64(binary.Size(header{}))

func (h header) firstFrame() int64 { return headerBytes + int64(h.LabelBytes) }

func (h header) encode(label []byte) []byte {
	h.Magic, h.Format, h.Sum = magic, format, 0
	encoded, _ := binary.Append(nil, order, h) // Its size is fixed.
	encoded = append(encoded, label...)
	order.PutUint32(encoded[8:], crc32.ChecksumIEEE(encoded))
	return encoded
}

var errBadHeader = errors.New("its header does not match its checksum")

func readHeader(file *os.File) (h header, label []byte, err error) {
	if err = binary.Read(file, order, &h); err == nil {
		label = make([]byte, min(h.LabelBytes, maxLabelBytes))
		_, err = io.ReadFull(file, label)
	}
	// The sum is that of this format, so it tells a later one from a changed bit in the format's number.
	switch isOurs := order.Uint32(h.encode(label)[8:]) == h.Sum; {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
	case h.Magic == magic && h.Format > format && !isOurs:
		err = fmt.Errorf("%s has format %d, and this stormbridge reads %d", file.Name(), h.Format, format)
	case err != nil || h.Magic != magic || h.Format != format || !isOurs:
		err = errBadHeader
	}
	return h, label, err
}
