package stormbridge;

/** Makes text from users, or from whatever answered, safe for Nimbus's log and Storm's UI. */
final class Text {
  private static final int MAX_LENGTH = 1000;

  private Text() {}

  /** Keeps text to one bounded line that holds no markup. */
  static String oneLine(String text) {
    StringBuilder line = new StringBuilder();
    for (int i = 0; i < Math.min(text.length(), MAX_LENGTH); i++) {
      char c = text.charAt(i);
      line.append(Character.isISOControl(c) || c == '<' ? '?' : c);
    }
    return text.length() > MAX_LENGTH ? line + "..." : line.toString();
  }
}
