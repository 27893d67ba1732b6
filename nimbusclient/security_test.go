package nimbusclient

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAConfThatAsksForTLSIsNeverCalledInTheClear(t *testing.T) {
	for _, key := range []string{"nimbus.thrift.client.use.tls", "nimbus.thrift.tls.server.only"} {
		conf := DefaultConf()
		require.NoError(t, conf.parse([]byte(key+": true")))
		require.ErrorContains(t, conf.ThriftObstacle(), "stormbridge.nimbus.ca.file", key)
	}
}
