// Package profiles keeps what the daemon has measured in a bbolt file, so that it outlives a restart.
package profiles

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"stormbridge/bridge/measure"
)

// FileName is the store's name in the state folder.
const FileName = "profiles.db"

// format is the version of the buckets and of the JSON in them.
const format = "1"

var (
	metaBucket       = []byte("meta")
	formatKey        = []byte("format")
	topologiesBucket = []byte("topologies")
	hostsBucket      = []byte("hosts")
)

// Store is an open file. It is not safe for concurrent use.
type Store struct {
	db *bbolt.DB
	// saved is what the file holds.
	saved *measure.Knowledge
}

// Open reads the file, or makes it. One that it cannot read is left as it is.
func Open(path string) (*Store, *measure.Knowledge, error) {
	s := &Store{saved: measure.NewKnowledge()}
	err := survive(func() (err error) {
		if s.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second}); err != nil {
			return err
		}
		return s.db.View(s.load)
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("another daemon has it open; give each its own --state-dir")
	} else if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		err = fmt.Errorf("is damaged (%w); move it away to start a new one", err)
	}
	if err != nil {
		if s.db != nil {
			_ = s.Close() // Nothing was written.
		}
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, s.saved.Clone(), nil
}

// survive turns into an error what bbolt does with a damaged file: it panics, or faults in its memory map.
func survive(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("is damaged (%v); move it away to start a new one", fault)
		}
	}()
	return work()
}

func (s *Store) load(tx *bbolt.Tx) error {
	if first, _ := tx.Cursor().First(); first == nil {
		return nil
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return errors.New("is not a store of profiles")
	}
	if found := string(meta.Get(formatKey)); found != format {
		return fmt.Errorf("has format %q, and this stormbridge reads %s; upgrade, or move it away to start a new one", found, format)
	}
	return errors.Join(loadBucket(tx, topologiesBucket, s.saved.Profiles), loadBucket(tx, hostsBucket, s.saved.Machines))
}

func loadBucket[T comparable](tx *bbolt.Tx, name []byte, into map[string]T) error {
	return tx.Bucket(name).ForEach(func(key, text []byte) error {
		var value, none T
		if err := json.Unmarshal(text, &value); err != nil || value == none {
			return fmt.Errorf("is damaged at %s/%q; move it away to start a new one", name, key)
		}
		into[string(key)] = value
		return nil
	})
}

// Save writes what has changed, in one transaction. The caller must not change the knowledge afterwards.
func (s *Store) Save(known *measure.Knowledge) error {
	if maps.Equal(s.saved.Profiles, known.Profiles) && maps.Equal(s.saved.Machines, known.Machines) {
		return nil
	}
	err := survive(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			meta, err := tx.CreateBucketIfNotExists(metaBucket)
			if err != nil {
				return err
			}
			return errors.Join(meta.Put(formatKey, []byte(format)),
				saveBucket(tx, topologiesBucket, s.saved.Profiles, known.Profiles), saveBucket(tx, hostsBucket, s.saved.Machines, known.Machines))
		})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.db.Path(), err)
	}
	s.saved = known
	return nil
}

func saveBucket[T comparable](tx *bbolt.Tx, name []byte, saved, now map[string]T) error {
	bucket, err := tx.CreateBucketIfNotExists(name)
	for key := range saved {
		if _, kept := now[key]; !kept && err == nil {
			err = bucket.Delete([]byte(key))
		}
	}
	for key, value := range now {
		if value != saved[key] && err == nil {
			var text []byte
			if text, err = json.Marshal(value); err == nil {
				err = bucket.Put([]byte(key), text)
			}
		}
	}
	return err
}

// Close lets another daemon open the file.
func (s *Store) Close() error { return s.db.Close() }
