package stormbridge.common;

import java.util.Map;

/** Reads numbers from a conf. */
public final class Numbers {
  private Numbers() {}

  /** Takes a whole number above zero, written as a number or as text, and throws on any other. */
  public static int read(Map<String, Object> conf, String key, int fallback) {
    Object value = conf.get(key);
    if (value == null) {
      return fallback;
    }
    String text = value.toString().trim().replaceFirst("\\.0+$", "");
    if (!text.matches("[1-9][0-9]{0,8}")) {
      throw new IllegalArgumentException(key + ": want a whole number above 0, got " + value);
    }
    return Integer.parseInt(text);
  }
}
