package stormbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.security.GeneralSecurityException;
import org.junit.jupiter.api.Test;

class BackupKeysTest {
  /** agent/agent_test.go has the same. */
  @Test
  void aKeyIsTheOneThatAgentsExpect() throws GeneralSecurityException {
    assertEquals(
        "topology.YW5u.b3JkZXJz.B8-h_kydouRDvUXq1PKVqaJoS9YjBlVw_E11cJO7zvw",
        BackupKeys.key("0123456789abcdef", "ann", "orders"));
  }
}
