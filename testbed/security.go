package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"stormbridge/nimbusclient"
)

// Password is that of every login and key store, so that a test can look for it in logs.
const Password = "testbed-password"

// Security is how Storm itself is secured.
type Security string

const (
	// Digest has ZooKeeper take a digest.
	Digest Security = "digest"
	// TLS also has Nimbus speak nothing else.
	TLS Security = "tls"
	// SASL has Nimbus take only Storm's digest SASL.
	SASL Security = "sasl"
)

func (c *Cluster) secure() error {
	switch c.options.Security {
	case SASL:
		c.conf = c.conf.With(Conf{"nimbus.thrift.transport": "org.apache.storm.security.auth.digest.DigestSaslTransportPlugin", "java.security.auth.login.config": c.path("jaas.conf")})
		c.conf["nimbus.seeds"] = []string{"localhost"} // Storm's digest takes no other name for the server.
		const module = "org.apache.storm.shade.org.apache.zookeeper.server.auth.DigestLoginModule required"
		return os.WriteFile(c.path("jaas.conf"), fmt.Appendf(nil, "StormServer { %s user_storm=%q; };\nStormClient { %[1]s username=\"storm\" password=%[2]q; };\n", module, Password), 0o600)
	case TLS:
		c.conf = c.conf.With(Conf{
			"nimbus.thrift.tls.port": takePort(), "nimbus.thrift.tls.server.only": true, "nimbus.thrift.client.use.tls": true,
			"topology.worker.nimbus.thrift.client.use.tls": true, "stormbridge.nimbus.ca.file": c.path("ca.pem"),
		})
		for _, side := range []string{"server", "client"} {
			for _, store := range []string{"keystore", "truststore"} {
				prefix := "nimbus.thrift.tls." + side + "." + store
				c.conf[prefix+".path"], c.conf[prefix+".password"] = c.path(store+".p12"), Password
			}
		}
		fallthrough
	case Digest:
		digest := sha1.Sum([]byte("storm:" + Password))
		c.conf = c.conf.With(Conf{
			"storm.zookeeper.auth.scheme": "digest", "storm.zookeeper.auth.payload": "storm:" + Password,
			"storm.zookeeper.topology.auth.payload": "storm:" + Password, // On this ZooKeeper, Storm's workers cannot start with a login of their own.
			"storm.zookeeper.superACL":              "digest:storm:" + base64.StdEncoding.EncodeToString(digest[:]),
			"stormbridge.tls.cert.file":             c.path("cert.pem"), "stormbridge.tls.key.file": c.path("key.pem"),
		})
		return c.writeCertificates()
	}
	return nil
}

// writeCertificates makes an authority, and one certificate for all hosts.
func (c *Cluster) writeCertificates() error {
	issue := func(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, nil, err
		} else if parent == nil {
			parent, parentKey = template, key
		}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
		if err != nil {
			return nil, nil, err
		}
		certificate, err := x509.ParseCertificate(der)
		return certificate, key, err
	}
	authority, authorityKey, err := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "testbed"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil, nil)
	if err != nil {
		return err
	}
	certificate, key, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "storm"}, DNSNames: append(c.Hosts(), "localhost"), IPAddresses: []net.IP{net.ParseIP(c.address)},
	}, authority, authorityKey)
	if err != nil {
		return err
	}
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	keyStore, keyStoreErr := pkcs12.Modern.Encode(key, certificate, []*x509.Certificate{authority}, Password)
	trustStore, trustStoreErr := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority}, Password)
	err = errors.Join(keyErr, keyStoreErr, trustStoreErr)
	for name, content := range map[string][]byte{
		"ca.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw}), "cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}),
		"key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), "keystore.p12": keyStore, "truststore.p12": trustStore,
	} {
		err = errors.Join(err, os.WriteFile(c.path(name), content, 0o600))
	}
	return err
}

// SwitchOnOurTLS changes every host's storm.yaml, and restarts nothing.
func (c *Cluster) SwitchOnOurTLS() (err error) {
	c.conf = c.conf.With(Conf{"stormbridge.tls.ca.file": c.path("ca.pem"), "stormbridge.url": "https://" + c.DaemonAddress()})
	err = c.conf.write(c.ConfPath())
	for host, conf := range c.supervisorConfs {
		err = errors.Join(err, c.writeConf(host, conf))
	}
	if err == nil {
		c.client, err = nimbusclient.ReadConf(c.ConfPath())
	}
	return err
}
