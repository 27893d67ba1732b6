package nimbusclient

import (
	"context"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// TaskRange is an executor, as Storm names it: its first and last task ids.
type TaskRange struct{ First, Last int }

// Assignment is where a topology's executors run.
type Assignment struct {
	// Hosts is by supervisor id, and still names those that are gone.
	Hosts map[string]string
	Slots map[TaskRange]cluster.Slot
}

// The ids of the fields that we read in Storm's Assignment.
const (
	nodeHostField         = 2
	executorNodePortField = 3
)

var errNotAssignment = errors.New("not an assignment")

// Read decodes Storm's struct by hand, since generated Go cannot hold a map that is keyed by a list.
func (a *Assignment) Read(ctx context.Context, in thrift.TProtocol) error {
	*a = Assignment{Hosts: map[string]string{}, Slots: map[TaskRange]cluster.Slot{}}
	for {
		_, fieldType, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil || fieldType == thrift.STOP:
			return err
		case id == nodeHostField && fieldType == thrift.MAP:
			err = readMap(ctx, in, a.readHost)
		case id == executorNodePortField && fieldType == thrift.MAP:
			err = readMap(ctx, in, a.readSlot)
		default:
			err = in.Skip(ctx, fieldType)
		}
		if err != nil {
			return err
		}
	}
}

func readMap(ctx context.Context, in thrift.TProtocol, readEntry func(context.Context, thrift.TProtocol) error) error {
	_, _, size, err := in.ReadMapBegin(ctx)
	for ; err == nil && size > 0; size-- {
		err = readEntry(ctx, in)
	}
	return err
}

func (a *Assignment) readHost(ctx context.Context, in thrift.TProtocol) error {
	supervisorID, err := in.ReadString(ctx)
	if err == nil {
		a.Hosts[supervisorID], err = in.ReadString(ctx)
	}
	return err
}

func (a *Assignment) readSlot(ctx context.Context, in thrift.TProtocol) error {
	if _, size, err := in.ReadListBegin(ctx); err != nil || size != 2 {
		return errNotAssignment
	}
	first, firstErr := in.ReadI64(ctx)
	last, lastErr := in.ReadI64(ctx)
	var node stormthrift.NodeInfo
	if errors.Join(firstErr, lastErr, node.Read(ctx, in)) != nil || len(node.Port) == 0 {
		return errNotAssignment
	}
	a.Slots[TaskRange{int(first), int(last)}] = cluster.Slot{Supervisor: node.Node, Port: int(node.Port[0])}
	return nil
}
