package stormbridge;

import java.util.Locale;

/** The scheduler that stormbridge replaces, and so the rules that topologies were written for. */
enum Rules {
  DEFAULT,
  RAS,
  /** The default rules, with hosts of their own for some topologies. */
  ISOLATION;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
