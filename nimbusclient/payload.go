package nimbusclient

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/klauspost/compress/zstd"
)

// maxPayloadBytes bounds a ZooKeeper node once unpacked. Storm's largest, an assignment, takes some 100 bytes an executor.
const maxPayloadBytes = 64 << 20

type thriftReader interface {
	Read(ctx context.Context, in thrift.TProtocol) error
}

// decodePayload reads a Thrift struct as Storm stores it: under gzip in 2.x, under zstd in 3.x, or plain.
func decodePayload(payload []byte, target thriftReader) error {
	plain, err := unpack(payload)
	if err != nil {
		return err
	}
	// The limit keeps a damaged length from reserving more memory than the payload could fill.
	config := &thrift.TConfiguration{MaxMessageSize: int32(len(plain)) + 1}
	return target.Read(context.Background(), thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(plain)}, config))
}

func unpack(payload []byte) ([]byte, error) {
	var packed io.Reader = bytes.NewReader(payload)
	switch {
	case bytes.HasPrefix(payload, []byte{0x1f, 0x8b}):
		reader, err := gzip.NewReader(packed)
		if err != nil {
			return nil, err
		}
		packed = reader
	case bytes.HasPrefix(payload, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		reader, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPayloadBytes))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		packed = reader
	}
	plain, err := io.ReadAll(io.LimitReader(packed, maxPayloadBytes+1))
	if len(plain) > maxPayloadBytes {
		return nil, fmt.Errorf("unpacks to more than the limit of %d MiB", maxPayloadBytes>>20)
	}
	return plain, err
}
