package nimbusclient

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"stormbridge/cluster"
)

// serialised is an object in Java's stream format. It is searched and never parsed: a class can write anything.
type serialised []byte

const (
	classTag  = "\x73\x72"
	stringTag = "\x74"
)

// text reads what starts with its length.
func (s serialised) text() (text string, isWhole bool) {
	if len(s) < 2 || len(s) < 2+int(binary.BigEndian.Uint16(s)) {
		return "", false
	}
	return string(s[2 : 2+int(binary.BigEndian.Uint16(s))]), true
}

func javaString(text string) []byte {
	return append(binary.BigEndian.AppendUint16([]byte(stringTag), uint16(len(text))), text...)
}

var (
	className = regexp.MustCompile(`^[\pL_$][\pL\d_$.]*$`)
	// wrappers hold the user's spout or bolt.
	wrappers = []string{"java.", "org.apache.storm.topology.", "stormbridge.output."}
)

func (s serialised) class() string {
	for rest, isFound := []byte(s), true; isFound; {
		_, rest, isFound = bytes.Cut(rest, []byte(classTag))
		if name, _ := serialised(rest).text(); className.MatchString(name) && !slices.ContainsFunc(wrappers, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return name
		}
	}
	return "unknown"
}

func (s serialised) has(text string) bool { return bytes.Contains(s, javaString(text)) }

// cutGroup takes out the consumer group of a map of Kafka's properties.
func (s serialised) cutGroup() (before, group, after string) {
	head, tail, _ := bytes.Cut(s, append(javaString(cluster.KeyConsumerGroup), stringTag...))
	if group, isWhole := serialised(tail).text(); isWhole && group != "" {
		return string(head), group, string(tail[2+len(group):])
	}
	return string(s), "", ""
}
