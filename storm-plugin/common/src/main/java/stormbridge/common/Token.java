package stormbridge.common;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Reads a token's file. Each jar has its own relocated copy of this class. */
public final class Token {
  /** Names a topology's key to its copies, among its Storm credentials. */
  public static final String BACKUP_KEY = "stormbridge.backup.key";

  private Token() {}

  /** Call it for each request, so that a token can change without a restart. */
  public static String read(String file) throws IOException {
    byte[] bytes = Files.readAllBytes(Paths.get(file));
    boolean isUtf16 =
        bytes.length > 0 && (bytes[0] & 0xFE) == 0xFE; // As PowerShell saves, and the daemon reads.
    String token =
        new String(bytes, isUtf16 ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8)
            .replace("\uFEFF", "")
            .trim();
    if (!token.matches("[!-~]+")) { // The JDK's own complaint would quote it.
      throw new IOException(file + " must hold one line of ASCII with no spaces");
    }
    return token;
  }
}
