package stormbridge.common;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Map;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** Opens calls to the daemon or an agent, over TLS if a conf names a certificate authority. */
public final class Connections {
  private static final String CA_FILE = "stormbridge.tls.ca.file";

  /** Null for plain HTTP. */
  private final String caFile;

  private SSLSocketFactory sockets;
  private long readAtMillis;

  /** Takes the authority from the first conf that names one. */
  public Connections(Map<String, Object> conf, Map<String, Object> otherConf) {
    Object named = conf.get(CA_FILE) == null ? otherConf.get(CA_FILE) : conf.get(CA_FILE);
    caFile = named == null ? null : named.toString();
  }

  /** Gives http or https. */
  public String scheme() {
    return caFile == null ? "http" : "https";
  }

  /** Gives a POST that follows no redirect and uses no proxy, either of which would see a token. */
  public HttpURLConnection open(URI uri) throws IOException {
    if (!scheme().equals(uri.getScheme())) {
      throw new IOException(
          "want " + scheme() + ", since " + CA_FILE + (caFile == null ? " is not set" : " is set"));
    }
    HttpURLConnection connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
    if (caFile != null) {
      ((HttpsURLConnection) connection).setSSLSocketFactory(sockets());
    }
    connection.setInstanceFollowRedirects(false);
    connection.setDoOutput(true);
    return connection;
  }

  /** Connections and sessions are reused only while the factory is. */
  private synchronized SSLSocketFactory sockets() throws IOException {
    Path path = Paths.get(caFile);
    long modifiedMillis = Files.getLastModifiedTime(path).toMillis();
    if (sockets != null && modifiedMillis == readAtMillis) {
      return sockets;
    }
    try (InputStream in = Files.newInputStream(path)) {
      KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
      authorities.load(null, null);
      for (Certificate authority :
          CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        authorities.setCertificateEntry("authority" + authorities.size(), authority);
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(authorities);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      sockets = context.getSocketFactory();
      readAtMillis = modifiedMillis;
      return sockets;
    } catch (GeneralSecurityException e) {
      throw new IOException(caFile + " must hold certificates in PEM", e);
    }
  }

  /** Follows a conf that names another authority. No conf can switch TLS off under a worker. */
  public Connections orAsNowIn(Map<String, Object> conf) {
    Connections now = new Connections(conf, conf);
    return now.caFile == null || now.caFile.equals(caFile) ? this : now;
  }
}
